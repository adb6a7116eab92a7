partial: true
rows:
  customers:
    - {id: ada, city: London}
  prices:
    - {sku: tea, since: "2024-05-01T00:00:00Z", price: 4}
cases:
  - name: a backdated price revises only the orders after it
    steps:
      - events:
          - {order: 1, ts: "2024-05-02T09:00:00Z", customer: ada, sku: tea}
          - {order: 2, ts: "2024-05-04T09:00:00Z", customer: ada, sku: tea}
        expect:
          - {order: 1, price: 4}
          - {order: 2, price: 4}
      - crash
      - rows:
          prices:
            - {sku: tea, since: "2024-05-03T00:00:00Z", price: 5}
        expect:
          - {order: 2, price: 5, _revision: 1}

  - name: a customer who comes after the wait takes the order out of unmatched
    steps:
      - events:
          - {order: 3, ts: "2024-05-02T09:00:00Z", customer: bo, sku: tea}
        parked: 1
      - advance: 5s
        expect:
          unmatched:
            - {order: 3, city: null}
      - rows:
          customers:
            - {id: bo, city: Oslo}
        expect:
          unmatched:
            - {order: 3, _revision: 1, _deleted: true}
          priced:
            - {order: 3, city: Oslo, price: 4, _revision: 1}

  - name: after a week an order is left as it is
    steps:
      - events:
          - {order: 1, ts: "2024-05-02T09:00:00Z", customer: ada, sku: tea}
          - {order: 4, ts: "2024-05-10T09:00:00Z", customer: ada, sku: tea}
        expect:
          - {order: 1, city: London}
          - {order: 4, city: London}
      - rows:
          customers:
            - {id: ada, city: Paris}
        expect:
          - {order: 4, city: Paris, _revision: 1}
