# How many bids does each bidder make in every 10 seconds by the clock? A live input with no time goes by that.
inputs:
  bids: {file: "-"}
steps:
  - window: {key: bidder, tumble: 10s, compute: {bids: {fn: count}}}
outputs:
  results: {file: out/part.jsonl}
