# Give each bid its channel's number, which is well known or else in the URL.
inputs:
  bids: {file: bids.jsonl}
steps:
  - set:
      channel_id: '{apple: "0", google: "1", facebook: "2", baidu: "3"}[lower(channel)] ?? extract(url, "[?&]channel_id=([^&]*)")'
  - filter: channel_id != null
  - remove: [url, ts, extra]
outputs:
  results: {file: out/part.jsonl}
