name: shop
kafka:
  brokers: ["BROKER"]
inputs:
  orders: {topic: orders}
tables:
  customers: {topic: customers, key: id}
  products: {file: products.csv, key: sku}
  rules: {file: rules.yaml, key: id}
steps:
  - join: {table: customers, key: customer_id, into: customer, wait: 10s, on_miss: unmatched}
  - join: {table: products, key: sku, into: product}
  - set:
      total: round(quantity * product.price, 2)
  - rules: {table: rules}
outputs:
  enriched: {topic: enriched}
  unmatched: {topic: unmatched}
