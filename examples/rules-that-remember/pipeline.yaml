# Rules with their own keys and windows, which an analyst may change while it runs.
name: mules
inputs:
  payments: {file: "${PAYMENTS:-payments.jsonl}", time: ts}
tables:
  rules: {file: rules.yaml, key: id}
steps:
  - rules: {table: rules, keep: 24h}
outputs:
  scored: {file: "-", default: true}
  review: {file: review.jsonl}
