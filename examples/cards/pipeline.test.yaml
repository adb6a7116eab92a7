cases:
  - name: the sample files give the expected output
    history: yesterday.csv
    events: today.jsonl
    expect: expected.jsonl

  - name: and so they do when the cards are spread over tasks
    tasks: 4
    history: yesterday.csv
    events: today.jsonl
    expect: expected.jsonl

  - name: the first event counts its history, and a crash loses nothing
    partial: true
    history:
      - {id: 1, ts: "2026-03-01T09:00:00Z", card: A, shop: bakery, amount: 4}
      - {id: 2, ts: "2026-03-02T08:30:00Z", card: A, shop: grocer, amount: 20}
    steps:
      - events:
          - {id: 3, ts: "2026-03-02T08:59:00Z", card: A, shop: kiosk, amount: 1}
      - crash
      - events:
          - {id: 4, ts: "2026-03-02T09:00:00Z", card: A, shop: kiosk, amount: 2}
      - expect:
          - {features: {count_24h: 3, spent_24h: 25}}
          - {features: {count_24h: 3, spent_24h: 23}}
