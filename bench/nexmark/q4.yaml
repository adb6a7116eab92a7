# The mean winning price of each category, as each of its auctions ends.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
tables:
  auctions: {file: auctions.jsonl, key: id}
steps:
  - join: {table: auctions, key: auction, into: lot, fields: [ts, expires, category], on_miss: drop}
  - filter: ts >= lot.ts and ts <= lot.expires
  # Bidding on an auction lasts seconds, so a session has all of it.
  - window:
      key: auction
      session: 1m
      compute:
        category: {fn: first, of: lot.category}
        price: {fn: max, of: price}
  - features:
      key: category
      into: .
      compute:
        auctions: {fn: count}
        average: {fn: mean, of: price}
  - set: {average: floor(average)}
  - remove: [auction, price, window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
