- id: mule
  key: [payer, payee]
  compute: {total: {fn: sum, of: amount, over: 24h}}
  when: total > 1000
  set: {sent: total}
  route: review

- id: fan-in
  key: payee
  compute: {payers: {fn: distinct, of: payer, over: 1h}}
  when: payers >= 3

- id: large
  when: amount > 500
