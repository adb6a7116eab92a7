zone: Europe/Berlin
inputs:
  bids: {file: bids.csv, time: ts}
steps:
  - features:
      key: auction
      into: .
      compute:
        usual: {fn: mean, of: price, last_events: 3, exclude_current: true}
        heat: {fn: count, half_life: 1h}
  - set: {jump: price > 2 * usual}
  - copy: scored
  - window:
      tumble: 1mo
      compute:
        jumps: {fn: sum, of: jump}
        median: {fn: percentile, of: price, p: 0.5}
        bidders: {fn: approx_distinct, of: bidder}
        leaders: {fn: top, of: bidder, by: price, n: 2}
        highest: {fn: top, of: ., by: price}
  - set: {".": "{auction: highest.auction, price: highest.price}"}
  - remove: highest
outputs:
  scored: {file: scored.csv}
  months: {file: "-"}
