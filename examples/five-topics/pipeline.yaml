# A busy topic, enriched from five reference topics.
name: ${PREFIX:-shop}
kafka:
  brokers: ["${BROKERS:-localhost:9092}"]
inputs:
  orders: {topic: "${PREFIX:-shop}.orders"}
tables:
  customers: {topic: "${PREFIX:-shop}.customers", key: id}
  products: {topic: "${PREFIX:-shop}.products", key: id}
  stores: {topic: "${PREFIX:-shop}.stores", key: id}
  regions: {topic: "${PREFIX:-shop}.regions", key: id}
  rates: {topic: "${PREFIX:-shop}.rates", key: currency}
steps:
  # A new customer's first order may get here before the customer does.
  - join: {table: customers, key: customer_id, into: customer, fields: [name], wait: 5m, on_miss: unmatched}
  - join: {table: products, key: product_id, into: product, fields: [name, price]}
  - join: {table: stores, key: store_id, into: store, fields: [city, region_id]}
  - join: {table: regions, key: store.region_id, into: region, fields: [name, currency]}
  - join: {table: rates, key: region.currency, into: rate, fields: [per_eur]}
  - set:
      eur: round(quantity * product.price / rate.per_eur, 2)
outputs:
  enriched: {topic: "${PREFIX:-shop}.enriched", key: customer_id}
  unmatched: {topic: "${PREFIX:-shop}.unmatched"}
