kafka: {brokers: localhost:9092}
inputs:
  customers: {topic: customers, changelog: upsert, correct: true}
tables:
  regions: {topic: regions, key: id}
steps:
  - join: {table: regions, key: region, into: ., fields: [name], on_miss: drop}
  - copy: rows
  - copy: cache
outputs:
  joined: {topic: joined, default: true}
  rows: {sql: {url: "sqlite:rows.db", table: customers}, key: id}
  cache: {redis: {url: "redis://localhost", key: "{name}:{id}"}}
