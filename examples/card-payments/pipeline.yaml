# Card payments, from yesterday's export to a score that a checkout can ask for.
name: card-payments
inputs:
  payments: {file: payments.jsonl, follow: true, time: ts, lateness: 5s}
tables:
  rules: {file: rules.yaml, key: id}
steps:
  - name: spending
    features:
      key: card
      id: id
      history: {file: history.csv}
      compute:
        count_24h: {fn: count, over: 24h}
        usual: {fn: mean, of: amount, over: 7d, exclude_current: true}
  - name: checks
    rules: {table: rules, keep: 24h, history: {file: history.csv}}
  - set:
      score: '("spree" in rules ? 60 : 0) + ("unusual" in rules ? 40 : 0)'
  - copy: stolen
outputs:
  scored: {file: "-", default: true}
  stolen:
    file: stolen.jsonl
    steps:
      - name: card_testing
        sequence:
          key: card
          within: 10m
          match:
            - {name: probes, when: amount < 1, times: 2}
            - {name: big, when: amount > 500}
      - set: {probes: "map(probes, .id)", big: big.id}
