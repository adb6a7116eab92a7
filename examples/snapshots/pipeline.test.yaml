partial: true
rows:
  prices:
    - {export: 1, sku: tea, price: 4}
    - {export: 1, sku: jam, price: 3, last: true}
  couriers:
    - {district: north, courier: Ada}
cases:
  - name: a snapshot is served only once it has ended, and then whole
    steps:
      - rows:
          prices:
            - {export: 2, sku: tea, price: 5}
      - events:
          - {order: 1, sku: tea, district: north}
        expect:
          - {order: 1, price: 4}
      - rows:
          prices:
            - {export: 2, last: true}
      - events:
          - {order: 2, sku: tea, district: north}
          - {order: 3, sku: jam, district: north}
        expect:
          - {order: 2, price: 5}
          - {order: 3, price: null, _miss: {prices: deleted}}

  - name: a snapshot without an end is complete after a quiet minute
    steps:
      - rows:
          prices:
            - {export: 2, sku: tea, price: 5}
      - advance: 1m
      - events:
          - {order: 1, sku: tea, district: north}
        expect:
          - {order: 1, price: 5}

  - name: a silent courier expires
    steps:
      - advance: 9m
      - events:
          - {order: 1, sku: tea, district: north}
        expect:
          - {order: 1, courier: Ada}
      - advance: 1m
      - events:
          - {order: 2, sku: tea, district: north}
        expect:
          - {order: 2, courier: null, _miss: {couriers: expired}}
