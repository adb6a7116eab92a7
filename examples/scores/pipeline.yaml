# Each payment gets its cardholder from Redis and a score from a model. The latest
# payment of each card goes back to Redis, and risky ones go to a webhook.
inputs:
  payments: {file: payments.jsonl}
tables:
  holders: {redis: {url: "${REDIS}", key: "holder:{key}"}, key: card, on_demand: true}
steps:
  - join: {table: holders, key: card, into: ., fields: [country]}
  - call:
      url: "${MODEL}"
      body: "{amount: amount, abroad: country != shop_country}"
      into: score
      batch: 64
  - copy: alerts
    when: score > 0.8
outputs:
  latest: {redis: {url: "${REDIS}", key: "latest:{card}", ttl: 1d}}
  alerts: {http: {url: "${HOOK}"}}
