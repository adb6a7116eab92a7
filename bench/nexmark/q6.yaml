# The mean winning price of each seller's last 10 auctions.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
tables:
  auctions: {file: auctions.jsonl, key: id}
steps:
  - join: {table: auctions, key: auction, into: lot, fields: [ts, expires, seller], on_miss: drop}
  - filter: ts >= lot.ts and ts <= lot.expires
  # Bidding on an auction lasts seconds, so a session has all of it.
  - window:
      key: auction
      session: 1m
      compute:
        seller: {fn: first, of: lot.seller}
        price: {fn: max, of: price}
  - features: {key: seller, into: ., compute: {average: {fn: mean, of: price, last_events: 10}}}
  - set: {average: floor(average)}
  - remove: [price, window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
