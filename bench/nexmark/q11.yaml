# How many bids did each bidder make in each session?
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - window: {key: bidder, session: 10s, compute: {bids: {fn: count}}}
outputs:
  results: {file: out/part.jsonl}
