# Pass the bids through.
inputs:
  bids: {file: bids.jsonl}
steps:
  - remove: [channel, url]
outputs:
  results: {file: out/part.jsonl}
