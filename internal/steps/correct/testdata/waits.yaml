inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, correct: {id: id, for: 1h}}
  notes: {file: notes.jsonl, follow: true, time: ts}
tables:
  customers: {file: customers.jsonl, follow: true, key: customer}
  prices: {file: prices.jsonl, follow: true, key: sku, time: since, delay: 2s, retain: 30m}
steps:
  - join: {table: customers, key: customer, into: ., fields: [city], wait: 1m}
  - join: {table: prices, key: sku, as_of: true, into: ., fields: [price], on_miss: fail}
outputs:
  out: {file: out.jsonl}
  errors: {file: errors.jsonl}
on_error: errors
