# Each bidder's last bid on each auction.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  # Bidding on an auction lasts seconds, so a session has all of it.
  - window: {key: [bidder, auction], session: 1m, compute: {bid: {fn: last, of: .}}}
  - set: {.: bid}
  - remove: [bid, window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
