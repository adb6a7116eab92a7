# Who is selling in category 10 in Oregon, Idaho or California?
inputs:
  auctions: {file: auctions.jsonl}
tables:
  people: {file: people.jsonl, key: id, where: 'state in ["OR", "ID", "CA"]'}
steps:
  - filter: category == 10
  - join: {table: people, key: seller, into: ., fields: [name, city, state], on_miss: drop}
  - remove: [item, description, initial_bid, reserve, ts, expires, seller, category, extra]
outputs:
  results: {file: out/part.jsonl}
