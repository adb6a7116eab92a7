rows: {rules: rules.yaml, cards: cards.csv}
partial: true
cases:
  - name: a stolen card goes to review, and the test card nowhere
    events:
      - {ts: "2025-11-28T09:00:00Z", card: "1002", amount: 900, country: BR}
      - {ts: "2025-11-28T09:01:00Z", card: "4242", amount: 1, country: US}
    expect:
      review:
        - {risk: high, rules: [stolen, large-abroad]}

  - name: the gift card rule holds only in its days
    events:
      - {ts: "2025-11-27T23:59:59Z", card: "1001", amount: 250, country: DE, category: gift_card}
      - {ts: "2025-11-28T00:00:00Z", card: "1001", amount: 250, country: DE, category: gift_card}
    expect:
      - {rules: []}
      - {rules: [black-friday-gift-cards], hold_hours: 24}
