start: 2024-01-01T12:00:00Z
rows:
  customers: [{customer: ada, city: London}]
  prices: [{sku: tea, since: "2024-01-01T00:00:00Z", price: 4}]
cases:
  - name: a row ends the wait, and the first result has no revision
    steps:
      - events: {orders: [{id: 1, ts: "2024-01-01T11:50:00Z", customer: bo, sku: tea}]}
      - crash
      - parked: 1
      - rows: {customers: [{customer: bo, city: Oslo}]}
        parked: 0
        expect: [{id: 1, ts: "2024-01-01T11:50:00Z", customer: bo, sku: tea, city: Oslo, price: 4}]

  - name: a fresh event waits out the delay, and takes the version that came meanwhile
    steps:
      - events: {orders: [{id: 1, ts: "2024-01-01T12:00:00Z", customer: ada, sku: tea}]}
      - rows: {prices: [{sku: tea, since: "2024-01-01T11:59:59Z", price: 5}]}
        expect: []
      - advance: 2s
        expect: [{id: 1, ts: "2024-01-01T12:00:00Z", customer: ada, sku: tea, city: London, price: 5}]

  - name: the last result stands while its successor waits, and a third takes that one's place
    partial: true
    steps:
      - events: {orders: [{id: 1, n: 1, ts: "2024-01-01T11:50:00Z", customer: ada, sku: tea}]}
        expect: [{n: 1}]
      - events:
          orders:
            - {id: 1, n: 2, ts: "2024-01-01T11:51:00Z", customer: bo, sku: tea}
            - {id: 1, n: 3, ts: "2024-01-01T11:52:00Z", customer: cy, sku: tea}
      - rows: {customers: [{customer: bo, city: Oslo}]}
        parked: 1
        expect: []
      - advance: 1m
        expect: [{n: 3, city: null}]

  - name: an event of an input without correct is not revised
    partial: true
    steps:
      - events: {notes: [{id: 1, ts: "2024-01-01T11:50:00Z", customer: bo, sku: tea}]}
        parked: 1
      - rows: {customers: [{customer: bo, city: Oslo}]}
        expect: [{city: Oslo}]
      - rows: {customers: [{customer: bo, city: Bergen}]}
        expect: []

  - name: a bad event is reported once, and is mended by its row
    partial: true
    steps:
      - events: {orders: [{id: 1, ts: "2024-01-01T11:50:00Z", customer: ada, sku: jam}]}
        expect: {errors: [{step: join prices}]}
      - rows: {customers: [{customer: ada, city: Paris}]}
        expect: []
      - rows: {prices: [{sku: jam, since: "2024-01-01T00:00:00Z", price: 3}]}
        expect: [{city: Paris, price: 3, _revision: 1}]

  - name: a version that has passed retain takes no result back
    partial: true
    steps:
      - events: {orders: [{id: 1, ts: "2024-01-01T11:10:00Z", customer: ada, sku: tea}]}
        expect: [{price: 4}]
      - rows:
          prices:
            - {sku: tea, since: "2024-01-01T11:20:00Z", price: 5}
            - {sku: tea, since: "2024-01-01T11:59:00Z", price: 6}
      - rows: {customers: [{customer: ada, city: Paris}]}
        expect: []
