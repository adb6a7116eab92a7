inputs:
  events: {file: events.jsonl, follow: true, time: at, lateness: 5m, idle: 36500d}
tables:
  riders: {file: riders.jsonl, follow: true, key: card}
  zones: {file: zones.csv, key: zone, versioned: true}
steps:
  - set: {zone: '1'}
  - join: {table: zones, key: zone, fields: [name], as_of: true}
  - join: {table: riders, key: card, into: rider, wait: {for: 36500d, keep_order: card}}
  - features: {key: card, compute: {rides: {fn: count, over: 90m}, spent: {fn: sum, of: fare}}}
  - dedupe: {key: id, within: 1d}
  - copy: rides
  - window: {key: card, tumble: 1h, compute: {rides: {fn: count}, most: {fn: max, of: fare}}}
outputs:
  rides: {file: rides.jsonl}
  hours: {file: hours.jsonl}
