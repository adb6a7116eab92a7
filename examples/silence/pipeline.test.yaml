# Run with: go run . test pipeline.yaml
cases:
  - name: a device that falls silent raises one alert
    steps:
      - events:
          - {device: pump, ts: "2025-03-01T10:00:00Z"}
        advance: 4m
        expect:
          - {device: pump, ts: "2025-03-01T10:00:00Z", reading: 1}
      - advance: 1h
        expect:
          alerts:
            - {device: pump, last_seen: "2025-03-01T10:00:00Z"}
