# Scores payments with rules that an analyst keeps in a file.
name: fraud
inputs:
  payments: {file: "${PAYMENTS:-payments.jsonl}", time: ts}
tables:
  rules: {file: rules.yaml, key: id}
  cards: {file: cards.csv, key: card}
steps:
  - rules: {table: rules}
outputs:
  scored: {file: "-", default: true}
  review: {file: review.jsonl}
