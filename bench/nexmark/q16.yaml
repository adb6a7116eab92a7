# The same for each channel.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - window:
      key: channel
      tumble: 1d
      compute:
        latest: {fn: last, of: ts}
        bids: {fn: count}
        low_bids: {fn: count, where: price < 10000}
        middle_bids: {fn: count, where: price >= 10000 and price < 1000000}
        high_bids: {fn: count, where: price >= 1000000}
        bidders: {fn: distinct, of: bidder}
        low_bidders: {fn: distinct, of: bidder, where: price < 10000}
        middle_bidders: {fn: distinct, of: bidder, where: price >= 10000 and price < 1000000}
        high_bidders: {fn: distinct, of: bidder, where: price >= 1000000}
        auctions: {fn: distinct, of: auction}
        low_auctions: {fn: distinct, of: auction, where: price < 10000}
        middle_auctions: {fn: distinct, of: auction, where: price >= 10000 and price < 1000000}
        high_auctions: {fn: distinct, of: auction, where: price >= 1000000}
  - set: {day: "formatTime(_time, '%Y-%m-%d')"}
  - remove: [window_start, window_end]
outputs:
  results: {file: out/part.jsonl}
