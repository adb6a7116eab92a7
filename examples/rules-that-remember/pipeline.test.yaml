rows: {rules: rules.yaml}
partial: true
cases:
  - name: two payments add up within a day
    events:
      - {ts: "2025-03-01T09:00:00Z", payer: ada, payee: max, amount: 600}
      - {ts: "2025-03-02T08:59:00Z", payer: ada, payee: max, amount: 450}
    expect:
      scored:
        - {rules: [large]}
      review:
        - {rules: [mule], sent: 1050}
