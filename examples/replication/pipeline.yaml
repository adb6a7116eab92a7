# Each new order gets its customer as that was when the order was committed.
inputs:
  orders:
    sql: {url: "${PG}", table: orders}
    follow: true
    where: _op in ["c", "r"]
    time: _source.ts_us
tables:
  customers:
    sql: {url: "${PG}", table: customers}
    follow: true
    versioned: true
steps:
  - join: {table: customers, key: customer_id, into: ., fields: [city], as_of: true}
