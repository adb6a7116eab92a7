rows: {patterns: patterns.yaml}
cases:
  - name: a new format misses until its pattern arrives
    steps:
      - events: [{line: GET /a 200}, {line: GET /b 200 12ms}]
        expect:
          - {method: GET, path: /a, status: 200}
          - {line: GET /b 200 12ms, _miss: {patterns: no_pattern}}
      - rows:
          patterns:
            - {id: v2, pattern: '^(?P<method>[A-Z]+) (?P<path>\S+) (?P<status>\d{3}) (?P<ms>\d+)ms$'}
        events: [{line: GET /b 200 12ms}]
        expect:
          - {method: GET, path: /b, status: 200, ms: 12}
