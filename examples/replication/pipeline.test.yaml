rows:
  customers:
    - {id: 1, city: London}
cases:
  - name: a new order gets its customer's city, and a change to it is left out
    steps:
      - events:
          - {op: c, after: {id: 1, customer_id: 1}, source: {ts_us: 1767225600000000}}
          - {op: u, after: {id: 1, customer_id: 2}, source: {ts_us: 1767225601000000}}
        expect:
          - {id: 1, customer_id: 1, city: London}
