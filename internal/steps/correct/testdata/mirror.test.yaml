partial: true
any_order: true
rows:
  regions: [{id: 1, name: North}]
cases:
  - name: a truncate takes back every result, and rows after it stand
    steps: &truncate
      - events:
          - {op: c, after: {id: a, region: 1, active: true}}
          - {op: c, after: {id: b, region: 1, active: true}}
          - {op: c, after: {id: c, region: 1, active: true}}
        expect: [{id: a}, {id: b}, {id: c}]
      - events: [{op: t}, {op: c, after: {id: d, region: 1, active: true}}]
        expect: [{id: a, _deleted: true}, {id: b, _deleted: true}, {id: c, _deleted: true}, {id: d}]
      - crash
      - rows: {regions: [{id: 1, name: Top}]}
        expect: [{id: d, name: Top, _revision: 1}]

  - name: a truncate reaches every task
    tasks: 3
    steps: *truncate

  - name: across partitions, the database's order says which rows a truncate deletes
    tasks: 3
    partitions: 3
    steps:
      - events:
          - {_partition: 1, op: c, source: {ts_ms: 1000, lsn: 1}, after: {id: early, region: 1, active: true}}
          - {_partition: 1, op: c, source: {ts_ms: 2000, lsn: 4}, after: {id: ahead, region: 1, active: true}}
        expect: [{id: early}, {id: ahead}]
      - events: [{_partition: 0, op: t, source: {ts_ms: 2000, lsn: 3}}]
        expect: [{id: early, _deleted: true}]
      - crash
      - events:
          - {_partition: 2, op: c, source: {ts_ms: 2000, lsn: 2}, after: {id: behind, region: 1, active: true}}
          - {_partition: 2, op: c, source: {ts_ms: 2000, lsn: 5}, after: {id: late, region: 1, active: true}}
        expect: [{id: late}]

  - name: a row that stops meeting where is taken back, and so is one whose delete has only its key
    steps: &where
      - events:
          - {op: c, after: {id: a, region: 1, active: true}}
          - {op: c, after: {id: b, region: 1, active: true}}
          - {op: c, after: {id: c, region: 1, active: false}}
          - {op: c, after: {region: 1, active: false}}
        expect: [{id: a}, {id: b}]
      - events:
          - {op: u, after: {id: a, region: 1, active: false}}
          - {op: d, before: {id: b}}
          - {op: d, before: {id: c}}
        expect: [{id: a, active: true, _deleted: true}, {id: b, _deleted: true}]
      - rows: {regions: [{id: 1, name: Top}]}
        expect: []

  - name: a row that stops meeting where is taken back in another task too
    tasks: 3
    steps: *where
