cases:
  - name: a late row releases its order, also after a crash
    steps:
      - events:
          - {order: 1, customer_id: bo}
        expect: []
      - crash
      - rows:
          customers:
            - {id: bo, city: Oslo}
        expect:
          - {order: 1, customer_id: bo, customer: {id: bo, city: Oslo}}

  - name: an order waits for five seconds and no longer
    steps:
      - events:
          - {order: 2, customer_id: cy}
      - advance: 4999ms
        parked: 1
      - advance: 1ms
        expect:
          unmatched:
            - {order: 2, customer_id: cy, customer: null, _miss: {customer: unknown_key}}
