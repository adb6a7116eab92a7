inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, lateness: 0s, correct: {id: id, for: 7d}}
tables:
  shops: {file: shops.jsonl, follow: true, key: shop}
steps:
  - join: {table: shops, key: shop, into: ., fields: [region, fee]}
  - copy: by_region
outputs:
  by_region:
    sql: {url: "sqlite:rows.db", table: by_region}
    key: [region, id]
    steps: [features: {key: shop, into: ., compute: {n: {fn: count, over: 30d}}}]
  by_id:
    sql: {url: "sqlite:rows.db", table: by_id}
    key: id
    default: true
    steps:
      - features: {key: region, into: ., compute: {n: {fn: count, over: 30d}}}
      - set: {twice: fee * 2}
  bad: {file: bad.jsonl}
on_error: bad
