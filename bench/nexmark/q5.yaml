# Which auctions had the most bids in the last 10 seconds? All that tie are given.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - window: {key: auction, slide: {size: 10s, every: 2s}, compute: {bids: {fn: count}}}
  - window:
      tumble: 2s
      compute:
        bids: {fn: max, of: bids}
        auction: {fn: list, of: .}
  - set: {auction: "map(filter(auction, .bids == bids), .auction)"}
  - explode: auction
  - remove: [window_start]
outputs:
  results: {file: out/part.jsonl}
