inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, lateness: 0s, correct: {id: id, for: 7d}}
tables:
  shops: {file: shops.jsonl, follow: true, key: shop}
steps:
  - join: {table: shops, key: shop, into: ., fields: [region]}
  - features: {key: region, into: ., compute: {n: {fn: count, over: 30d}}}
  - filter: region != "west"
outputs:
  rows: {sql: {url: "sqlite:rows.db", table: orders}, key: id}
