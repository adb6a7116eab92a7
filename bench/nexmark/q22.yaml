# Take the folders out of each bid's URL.
inputs:
  bids: {file: bids.jsonl}
steps:
  - set:
      parts: split(url, "/")
      first_folder: parts[3]
      second_folder: parts[4]
      third_folder: parts[5]
  - remove: [parts, url, ts, extra]
outputs:
  results: {file: out/part.jsonl}
