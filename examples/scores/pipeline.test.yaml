calls: {score: "country != shop_country ? 0.9 : 0.1"}
partial: true
cases:
  - name: only a payment abroad is an alert
    rows:
      holders: [{card: c1, country: FR}]
    events:
      payments:
        - {id: 1, card: c1, amount: 5, shop_country: FR}
        - {id: 2, card: c1, amount: 5, shop_country: BR}
    expect:
      latest: [{id: 1, score: 0.1}, {id: 2, score: 0.9}]
      alerts: [{id: 2}]
