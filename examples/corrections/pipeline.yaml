# Orders stay current for a week: a backdated price, or a customer who turns up late or
# moves, revises the orders that it affects. Run it, and append to the three files.
inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, correct: {id: order, for: 7d}}
tables:
  customers: {file: customers.jsonl, follow: true, key: id}
  prices: {file: prices.jsonl, follow: true, key: sku, time: since}
steps:
  - join: {table: customers, key: customer, into: ., fields: [city], wait: 5s, on_miss: unmatched}
  - join: {table: prices, key: sku, as_of: true, into: ., fields: [price]}
outputs:
  priced: {file: "-"}
  unmatched: {file: unmatched.jsonl}
