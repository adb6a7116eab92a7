partial: true
cases:
  - name: a bid of over twice the usual is a jump, and its month counts it
    events:
      - {ts: "2024-01-30 10:00", auction: lamp, bidder: ann, price: 20}
      - {ts: "2024-01-30 11:00", auction: lamp, bidder: bob, price: 50}
    expect:
      scored:
        - {usual: null, jump: false}
        - {usual: 20, heat: 1.5, jump: true}
      months:
        - {jumps: 1, bidders: 2, leaders: [bob, ann], price: 50}
