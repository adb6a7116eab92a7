- id: card_testing
  within: 10m
  match:
    - {name: probes, when: kind == "charge" and amount < 1, times: 2}
    - {name: big, when: 'kind == "charge" and amount > 500 and shop != probes[0].shop'}
- id: unpaid
  within: 15m
  match:
    - {name: order, when: kind == "order"}
    - {not: kind == "charge" and amount == order.amount}
