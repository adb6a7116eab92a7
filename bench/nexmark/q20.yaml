# Add its auction to each bid in category 10.
inputs:
  bids: {file: bids.jsonl}
tables:
  auctions: {file: auctions.jsonl, key: id, where: category == 10}
steps:
  - join: {table: auctions, key: auction, into: ., fields: [item, description, initial_bid, reserve, expires, seller, category], on_miss: drop}
outputs:
  results: {file: out/part.jsonl}
