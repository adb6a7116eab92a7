# The savepoint and results.jsonl are what the first release made of the first 120 events:
#   garnish run pipeline.yaml --until-end && garnish savepoint pipeline.yaml savepoint
inputs:
  in: {file: events.jsonl, time: ts, follow: true, lateness: 20s}
steps:
  - when: kind == 0
    window:
      key: [kind, k]
      tumble: 7s
      compute: {sum: {fn: sum, of: v}, last: {fn: last, of: v}, kinds: {fn: distinct, of: v}, all: {fn: list, of: v}}
  - when: kind == 1
    window:
      key: [kind, k]
      slide: {size: 12s, every: 4s}
      compute: {sum: {fn: sum, of: v}, last: {fn: last, of: v}, kinds: {fn: distinct, of: v}, all: {fn: list, of: v}}
  - when: kind == 2
    window:
      key: [kind, k]
      session: 5s
      compute: {sum: {fn: sum, of: v}, last: {fn: last, of: v}, kinds: {fn: distinct, of: v}, all: {fn: list, of: v}}
  - when: kind == 3
    window:
      key: [kind, k]
      count: 4
      compute: {sum: {fn: sum, of: v}, last: {fn: last, of: v}, kinds: {fn: distinct, of: v}, all: {fn: list, of: v}}
  - copy: results
  - window:
      key: k
      tumble: 10m
      compute: {n: {fn: count}, sum: {fn: sum, of: sum}, min: {fn: min, of: sum}, max: {fn: max, of: sum}, kinds: {fn: distinct, of: sum}}
outputs:
  results: {file: results.jsonl}
  totals: {file: totals.jsonl}
