# Join the bids to a small table.
inputs:
  bids: {file: bids.jsonl}
tables:
  labels: {file: labels.jsonl, key: id}
steps:
  - set: {label_id: auction % 10000}
  - join: {table: labels, key: label_id, into: ., fields: [label], on_miss: drop}
  - remove: [label_id, channel, url, extra]
outputs:
  results: {file: out/part.jsonl}
