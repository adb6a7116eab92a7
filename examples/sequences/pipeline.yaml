inputs:
  events: {file: events.jsonl, time: ts, lateness: 5s}
tables:
  patterns: {file: patterns.yaml, key: id}
steps:
  - sequence: {key: customer, table: patterns}
