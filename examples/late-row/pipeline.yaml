inputs:
  orders: {file: orders.jsonl, follow: true}
tables:
  customers: {file: customers.jsonl, follow: true, key: id}
steps:
  - join: {table: customers, key: customer_id, into: customer, wait: 5s, on_miss: unmatched}
outputs:
  enriched: {file: enriched.jsonl}
  unmatched: {file: unmatched.jsonl}
