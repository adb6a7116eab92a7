# Who opened an auction within the 10 seconds in which they signed up?
inputs:
  people: {file: people.jsonl, time: ts, lateness: 4s}
  auctions: {file: auctions.jsonl, time: ts, lateness: 4s}
steps:
  - pair:
      left: {input: people, key: id}
      right: {input: auctions, key: seller}
      tumble: 10s
  - dedupe: {key: people.id, within: 10s}
  - set:
      id: people.id
      name: people.name
      window_start: truncateTime(_time, "10s")
  - remove: [people, auctions]
outputs:
  results: {file: out/part.jsonl}
