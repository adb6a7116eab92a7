# Convert each bid from dollars to euros.
inputs:
  bids: {file: bids.jsonl}
steps:
  - set: {price: price * 0.908}
  - remove: [channel, url]
outputs:
  results: {file: out/part.jsonl}
