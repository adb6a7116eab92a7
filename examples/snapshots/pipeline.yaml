# The whole price list is published to a topic every hour, and a product that it leaves out
# is no longer sold. A courier whose phone has been silent for ten minutes is not offered.
kafka: {brokers: "localhost:9092"}
inputs:
  orders: {topic: orders}
tables:
  prices: {topic: prices, key: sku, snapshot: {by: export, ends_when: last == true}, max_stale: 3h}
  couriers: {topic: couriers, key: district, expire: 10m}
steps:
  - join: {table: prices, key: sku, into: ., fields: [price]}
  - join: {table: couriers, key: district, into: ., fields: [courier]}
outputs:
  priced: {topic: priced-orders}
