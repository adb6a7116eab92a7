package plan

import (
	"maps"
	"path/filepath"
	"testing"

	"example.com/garnish/internal/config"
)

// State folders and savepoints hold these identities. If one changes, an upgrade
// costs a table its history, or has a renamed input read again.
func TestIdentitiesAreThoseOfStoredState(t *testing.T) {
	const text = `
zone: Europe/Oslo
kafka: {brokers: 127.0.0.1:1}
inputs: {in: {topic_pattern: orders-.*, time: ts}}
tables:
  file: {file: rows/a.csv, key: id, time: ts, delimiter: ";"}
  followed: {file: b.jsonl, follow: true, key: id, time: ts}
  sqlite: {sql: {url: "sqlite:c.db", query: select 1}, key: id}
  postgres: {sql: {url: "postgres://ada:pw@127.0.0.1:1/shop", query: select 1}, key: id}
  http: {http: {url: "http://127.0.0.1:1/rows", rows: data}, key: id}
  topic: {topic: users, key: id, time: ts}
steps: [join: {table: file, key: a}, join: {table: followed, key: a}, join: {table: sqlite, key: a}, join: {table: postgres, key: a}, join: {table: http, key: a}, join: {table: topic, key: a}]`
	want := map[string]string{
		"in":       "040ab1b96ec4c1567d23050d",
		"file":     `106d39ea0faf35576d5b5d6f ["id"] [] false`,
		"followed": `fe66656d7d4cb8b2035ddd92 ["id"] [] false`,
		"sqlite":   `b2771410d58623e92c0574f5 ["id"] [] false`,
		"postgres": `53b33d7929d9a183c2b5d310 ["id"] [] false`,
		"http":     `6458871c6d7ff162363aa7f1 ["id"] [] false`,
		"topic":    `883f737875df028a0998d0c3 ["id"] [] false`,
	}
	pipeline, err := config.Parse([]byte(text), filepath.Join(t.TempDir(), "p.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	p := &Plan{Pipeline: pipeline}
	got := map[string]string{"in": p.IdentityOfInput(&pipeline.Inputs[0])}
	for _, table := range pipeline.Tables {
		got[table.Name] = p.IdentityOfTable(&table)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the identities are\n%q\nand should be\n%q", got, want)
	}
}
