# Log the bids to a folder for each minute.
inputs:
  bids: {file: bids.jsonl, time: ts, lateness: 4s}
steps:
  - set:
      day: formatTime(_time, "%Y-%m-%d")
      minute: formatTime(_time, "%H%M")
  - remove: [channel, url]
outputs:
  results: {file: "out/day={day}/minute={minute}/part.jsonl"}
