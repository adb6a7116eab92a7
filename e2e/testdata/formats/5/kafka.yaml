name: rides
kafka: {brokers: '${file:brokers}', tasks: 2}
inputs:
  events: {topic: events, time: at, lateness: 5m, idle: 36500d}
tables:
  riders: {file: riders.jsonl, follow: true, key: card}
  zones: {file: zones.csv, key: zone}
steps:
  - set: {zone: '1'}
  - join: {table: zones, key: zone, fields: [name]}
  - join: {table: riders, key: card, into: rider, wait: {for: 36500d, keep_order: card}}
  - features: {key: card, compute: {rides: {fn: count, over: 90m}, spent: {fn: sum, of: fare}}}
  - dedupe: {key: id, within: 1d}
  - copy: rides
  - window: {key: card, tumble: 1h, compute: {rides: {fn: count}, most: {fn: max, of: fare}}}
outputs:
  rides: {topic: out.rides}
  hours: {topic: out.hours}
