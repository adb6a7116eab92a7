# Adds the customer to each order, and converts its amount at the rate of its day.
name: orders
inputs:
  orders: {file: orders.jsonl, time: ts}
tables:
  customers: {file: customers.csv, key: id}
  rates: {file: rates.csv, key: currency, time: date}
steps:
  - join: {table: customers, key: customer_id, into: customer, fields: [name, tier]}
  - join: {table: rates, key: currency, as_of: true, into: ., fields: [rate]}
  - set:
      eur: round(amount / rate, 2)
