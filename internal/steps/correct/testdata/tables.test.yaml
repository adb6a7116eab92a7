rows:
  regions: [{id: 1, name: North}, {id: 2, name: South}]
cases:
  - name: a renamed region is an upsert, and a delete where it is part of the key
    tasks: 3
    steps:
      - events: [{_key: a, id: a, region: 1}, {_key: b, id: b, region: 2}]
        expect:
          joined: &first [{id: a, region: 1, name: North}, {id: b, region: 2, name: South}]
          rows: *first
          cache: *first
      - rows: {regions: [{id: 1, name: Top}]}
        expect:
          joined: [{_key: a, id: a, region: 1, name: Top, _revision: 1}]
          rows: [{id: a, region: 1, name: Top, _revision: 1}]
          cache: [{_tombstone: true}, {id: a, region: 1, name: Top, _revision: 1}]

  - name: either side's delete reaches every output
    partial: true
    steps:
      - events: [{_key: a, id: a, region: 1}, {_key: b, id: b, region: 2}]
        expect: {joined: &both [{id: a}, {id: b}], rows: *both, cache: *both}
      - delete: {regions: [1]}
        expect: {joined: [{_key: a, _tombstone: true}], rows: &gone [{_tombstone: true}], cache: *gone}
      - crash
      - events: [{_key: b, _tombstone: true}]
        expect: {joined: [{_key: b, _tombstone: true}], rows: *gone, cache: *gone}
      - rows: {regions: [{id: 2, name: Gone}]}
        state: {correct: {b: null}}
        expect: []
      - rows: {regions: [{id: 1, name: Back}]}
        expect: {joined: &back [{id: a, name: Back, _revision: 2}], rows: *back, cache: *back}

  - name: a foreign key that comes to miss deletes the result, and its old row no longer matters
    partial: true
    steps:
      - events: [{_key: a, id: a, region: 1}]
        expect: {joined: &one [{id: a}], rows: *one, cache: *one}
      - events: [{_key: a, id: a, region: 3}]
        expect: {joined: [{_key: a, _tombstone: true}], rows: *gone, cache: *gone}
      - rows: {regions: [{id: 1, name: Top}]}
        expect: []
      - events: [{_key: a, _tombstone: true}]
        expect: []

  - name: a message key may be an object, of one field or of several
    partial: true
    tasks: 3
    any_order: true
    steps:
      - events: [{_key: {id: a}, id: a, region: 1}, {_key: {shop: 1, id: b}, id: b, region: 2}]
        expect: {joined: *both, rows: *both, cache: *both}
      - delete: {regions: [1]}
        expect: {joined: [{_key: {id: a}, _tombstone: true}], rows: *gone, cache: *gone}
      - events: [{_key: {shop: 1, id: b}, _tombstone: true}]
        expect: {joined: [{_key: {shop: 1, id: b}, _tombstone: true}], rows: *gone, cache: *gone}

  - name: an event without a message key is bad
    events: [{id: a, region: 1}]
    fails: lacks _key, which is its id
