partial: true
any_order: true
rows:
  shops: [{shop: a, region: north, owner: ada}, {shop: b, region: north, owner: bo}]
cases:
  - name: steps with state count the last revision only, days later
    tasks: 3
    steps:
      - events: [{id: 1, ts: "2024-01-01T10:00:00Z", shop: a}, {id: 2, ts: "2024-01-04T10:00:00Z", shop: b}]
        expect:
          counted: [{id: 1, n: 1, again: {owner: ada}}, {id: 2, n: 1}]
          totals: [{region: north, n: 1}]
      - rows: {shops: [{shop: a, region: south, owner: cy}]}
        expect:
          counted: [{id: 1, n: 1, again: {owner: cy}, _revision: 1}]
          totals: [{region: north, _deleted: true}, {region: south, n: 1}]
      - delete: {shops: [a]}
        expect:
          counted: [{id: 1, _deleted: true}]
          totals: [{region: south, _deleted: true}]
