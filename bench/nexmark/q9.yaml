# The winning bid of each auction.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
tables:
  auctions: {file: auctions.jsonl, key: id}
steps:
  - join: {table: auctions, key: auction, into: lot, fields: [item, description, initial_bid, reserve, ts, expires, seller, category, extra], on_miss: drop}
  - filter: ts >= lot.ts and ts <= lot.expires
  # Bidding on an auction lasts seconds, so a session has all of it.
  - window: {key: auction, session: 1m, compute: {bid: {fn: top, of: ., by: price}}}
  - set:
      .: bid.lot
      bidder: bid.bidder
      price: bid.price
      bid_ts: bid.ts
      bid_extra: bid.extra
  - remove: [bid, window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
