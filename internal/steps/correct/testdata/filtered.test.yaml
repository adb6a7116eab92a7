partial: true
rows:
  shops: [{shop: a, region: north}]
cases:
  - name: a revision that moves to another task deletes its row only if it is filtered out there
    tasks: 3
    steps:
      - events: [{id: 1, ts: "2024-01-01T10:00:00Z", shop: a}]
        expect: [{region: north}]
      - rows: {shops: [{shop: a, region: south}]}
        expect: [{region: south, _revision: 1}]
      - rows: {shops: [{shop: a, region: west}]}
        expect: [{_tombstone: true}]
      - rows: {shops: [{shop: a, region: north}]}
        expect: [{region: north, _revision: 3}]
