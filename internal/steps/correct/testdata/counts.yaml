inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, lateness: 0s, correct: {id: id, for: 7d}}
tables:
  shops: {file: shops.jsonl, follow: true, key: shop}
steps:
  - join: {table: shops, key: shop, into: ., fields: [region, owner], on_miss: drop}
  - copy: totals
outputs:
  totals: {file: totals.jsonl, steps: [window: {key: region, tumble: 1h, compute: {n: {fn: count}}}]}
  counted:
    file: counted.jsonl
    default: true
    steps:
      - join: {table: shops, key: shop, into: again, fields: [owner]}
      - features: {key: shop, into: ., compute: {n: {fn: count, over: 30d}}}
