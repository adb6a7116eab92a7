rows:
  customers:
    - {id: 7, name: Ada}
partial: true
cases:
  - name: an order is written with its customer's name, and deleted when it is cancelled
    events:
      - {order: 1, customer_id: 7, total: 20, status: placed}
      - {order: 1, status: cancelled}
    expect:
      - {order: 1, name: Ada}
      - {_tombstone: true}
