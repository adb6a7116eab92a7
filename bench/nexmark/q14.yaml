# Calculate with the bids of a range of prices.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - filter: price * 0.908 > 1000000 and price * 0.908 < 50000000
  - set:
      price: price * 0.908
      period: 'hour(_time) in 8..18 ? "day" : hour(_time) in [7, 19] ? "other" : "night"'
      letters: len(extra) - len(replace(extra, "c", ""))
  - remove: [channel, url]
outputs:
  results: {file: out/part.jsonl}
