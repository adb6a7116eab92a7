# Each transaction gets its card's last 24 hours. Yesterday comes from an export,
# today from the stream, and the two overlap by one transaction.
inputs:
  transactions: {file: today.jsonl, time: ts}
steps:
  - features:
      key: card
      id: id
      history: {file: yesterday.csv}
      max_gap: 1h
      compute:
        count_24h: {fn: count, over: 24h}
        spent_24h: {fn: sum, of: amount, over: 24h}
        shops_1h: {fn: distinct, of: shop, over: 1h}
        usual: {fn: mean, of: amount, over: 7d, delay: 1h}
  - set:
      suspect: features.shops_1h >= 3 && amount > 10 * features.usual
