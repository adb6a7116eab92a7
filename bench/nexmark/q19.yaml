# The 10 highest bids of each auction.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  # Bidding on an auction lasts seconds, so a session has all of it.
  - window: {key: auction, session: 1m, compute: {bid: {fn: top, of: ., by: price, n: 10}}}
  - set: {bid: "map(bid, merge(#, {place: #index + 1}))"}
  - explode: bid
  - set: {.: bid}
  - remove: [bid, window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
