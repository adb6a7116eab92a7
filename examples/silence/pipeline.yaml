inputs:
  readings: {file: "-", time: ts}
steps:
  - process: {key: device, use: silence, with: {after: 5m}, ttl: 30d}
outputs:
  alerts: {file: alerts.jsonl}
