partial: true
rows:
  shops: [{shop: a, region: north, fee: 1}]
cases:
  - name: behind features, a revision deletes its old row only if it takes another
    steps: &steps
      - events: [{id: 1, ts: "2024-01-01T10:00:00Z", shop: a}]
        expect: {by_region: [{region: north}], by_id: [{region: north}]}
      - rows: {shops: [{shop: a, region: south, fee: 1}]}
        expect:
          by_region: [{_tombstone: true}, {region: south, _revision: 1}]
          by_id: [{region: south, n: 1, _revision: 1}]
      - rows: {shops: [{shop: a, region: south, fee: [free]}]}
        expect:
          by_region: [{region: south, _revision: 2}]
          by_id: [{_tombstone: true}]
          bad: [{source: orders}]

  - name: so it does where the retraction and the revision go to different tasks
    tasks: 3
    steps: *steps
