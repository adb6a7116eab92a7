# Each day's bids and prices for each auction.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - window:
      key: auction
      tumble: 1d
      compute:
        bids: {fn: count}
        low_bids: {fn: count, where: price < 10000}
        middle_bids: {fn: count, where: price >= 10000 and price < 1000000}
        high_bids: {fn: count, where: price >= 1000000}
        lowest: {fn: min, of: price}
        highest: {fn: max, of: price}
        average: {fn: mean, of: price}
        total: {fn: sum, of: price}
  - set:
      day: formatTime(_time, "%Y-%m-%d")
      average: floor(average)
  - remove: [window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
