inputs:
  orders: {file: orders.jsonl}
tables:
  customers: {file: customers.csv, key: id}
steps:
  - join: {table: customers, key: customer_id, into: customer}
outputs:
  lake:
    file: "${LAKE:-lake}/country={customer.country}/orders.parquet"
