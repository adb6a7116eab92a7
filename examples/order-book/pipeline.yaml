# Keeps a SQLite table of open orders, each with its customer's name.
name: order-book
inputs:
  changes: {file: changes.jsonl}
tables:
  customers: {file: customers.csv, key: id}
steps:
  - join: {table: customers, key: customer_id, into: ., fields: [name]}
on_error: bad
outputs:
  book:
    sql: {url: "sqlite:shop.db", table: orders}
    key: order
    delete_when: status == "cancelled"
  bad: {file: bad.jsonl}
