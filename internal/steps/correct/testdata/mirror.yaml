kafka: {brokers: localhost:9092}
inputs:
  customers: {topic: customers, changelog: debezium, where: active == true, correct: {id: id}}
tables:
  regions: {topic: regions, key: id}
steps:
  - join: {table: regions, key: region, into: ., fields: [name]}
outputs:
  joined: {file: joined.jsonl}
