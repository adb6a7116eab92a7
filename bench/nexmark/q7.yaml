# The highest bid of every 10 seconds.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - window: {tumble: 10s, compute: {bid: {fn: top, of: ., by: price}}}
  - set: {.: bid}
  - remove: [bid, channel, url, window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
