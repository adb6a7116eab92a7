# Takes a growing log apart with patterns that may change while it runs.
name: changing-log
inputs:
  log: {file: app.log, format: text, follow: true}
tables:
  patterns: {file: patterns.yaml, key: id}
steps:
  - parse: {field: line, table: patterns, types: {status: number, ms: number}}
  - remove: [line]
    when: _miss == null
outputs:
  parsed: {file: parsed.jsonl}
