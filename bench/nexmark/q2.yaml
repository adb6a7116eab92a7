# Select the bids on some auctions.
inputs:
  bids: {file: bids.jsonl}
steps:
  - filter: auction % 123 == 0
  - remove: [bidder, channel, url, ts, extra]
outputs:
  results: {file: out/part.jsonl}
