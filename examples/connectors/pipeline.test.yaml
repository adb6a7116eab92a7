# Run with: go run . test pipeline.yaml
cases:
  - name: a card with a wrong digit is marked
    steps:
      - events:
          - {card: "4111111111111111"}
          - {card: "4111111111111112"}
        expect:
          - {card: "4111111111111111", valid: true}
          - {card: "4111111111111112", valid: false}
