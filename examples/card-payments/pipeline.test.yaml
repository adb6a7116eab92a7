rows: {rules: rules.yaml}
history: {spending: history.csv, checks: history.csv}
partial: true
cases:
  - name: the sample has a spree that began yesterday, and a stolen card
    events: payments.jsonl
    expect:
      scored:
        - {id: 4, rules: [spree], score: 60}
        - {id: 5, score: 0}
        - {id: 6, score: 0}
        - {id: 7, rules: [unusual], score: 40}
        - {id: 8, score: 0}
      stolen:
        - {card: ada, probes: [5, 6], big: 7}

  - name: yesterday's payment has left the spree after 24 hours
    events:
      - {id: 4, ts: "2026-03-02T20:00:00Z", card: bob, shop: games, amount: 500}
    expect:
      scored:
        - {features: {count_24h: 1, usual: 600}, score: 0}
