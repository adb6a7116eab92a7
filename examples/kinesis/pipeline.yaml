inputs:
  taps:
    kinesis:
      stream: "${STREAM}"
      region: us-east-1
      endpoint: "${KINESIS_ENDPOINT}" # leave this out for Amazon
    time: ts
steps:
  - features:
      key: card
      into: .
      compute:
        taps_1h: {fn: count, over: 1h}
