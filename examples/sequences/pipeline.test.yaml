rows: {patterns: patterns.yaml}
partial: true
cases:
  - name: an order is unpaid until its charge turns up late
    steps:
      - events:
          - {ts: "2024-01-01T10:00:00Z", customer: ann, kind: order, amount: 40, shop: books}
          - {ts: "2024-01-01T10:20:00Z", customer: bob, kind: charge, amount: 5, shop: apps}
        expect:
          - {customer: ann, sequence: unpaid}
      - events:
          - {ts: "2024-01-01T10:05:00Z", customer: ann, kind: charge, amount: 40, shop: books}
        expect:
          - {customer: ann, sequence: unpaid, _deleted: true}
