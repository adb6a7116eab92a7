rows:
  customers:
    - {id: 7, name: Ada, tier: gold}
  rates:
    - {date: 2024-03-01, currency: USD, rate: 1.08}
    - {date: 2024-03-04, currency: USD, rate: 1.2}
partial: true
cases:
  - name: an order takes the rate of its own day
    events:
      - {ts: "2024-03-03T23:59:59Z", customer_id: 7, amount: 54, currency: USD}
      - {ts: "2024-03-04T00:00:00Z", customer_id: 7, amount: 54, currency: USD}
    expect:
      - {customer: {name: Ada}, eur: 50}
      - {customer: {name: Ada}, eur: 45}

  - name: an order from before the first rate says so
    events:
      - {ts: "2024-02-01T12:00:00Z", customer_id: 7, amount: 54, currency: USD}
    expect:
      - {eur: null, _miss: {rates: not_yet_valid}}

  - name: the sample files give the expected output
    partial: false
    rows: {customers: customers.csv, rates: rates.csv}
    events: orders.jsonl
    expect: expected.jsonl
