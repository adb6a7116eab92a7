partial: true
cases:
  - name: a tap counts for an hour
    events:
      taps:
        - {card: ada, ts: "2024-05-01T08:00:00Z"}
        - {card: ada, ts: "2024-05-01T08:30:00Z"}
        - {card: ada, ts: "2024-05-01T09:15:00Z"}
    expect:
      stdout: [{taps_1h: 1}, {taps_1h: 2}, {taps_1h: 2}]
