rows:
  customers: data/customers.jsonl
  products: data/products.jsonl
  stores: data/stores.jsonl
  regions: data/regions.jsonl
  rates: data/rates.jsonl
partial: true
cases:
  - name: each order is priced in euros, and an unknown customer's waits
    partitions: 3
    events: data/orders.jsonl
    expect:
      - {id: 100, region: {name: France}, eur: 9}
      - {id: 101, region: {name: Sweden}, eur: 20}
    parked: 1

  - name: the order of a deleted customer is unmatched after five minutes
    delete: {customers: [1]}
    events:
      - {id: 103, customer_id: 1, product_id: tea, store_id: 10, quantity: 1}
    advance: 5m
    expect:
      unmatched:
        - {id: 103, _miss: {customer: deleted}}
