package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVariablesNeverChangeStructure(t *testing.T) {
	t.Setenv("SPEC_A", "x, y: [${SPEC_B}")
	t.Setenv("SPEC_B", "")
	p := mustParse(t, `inputs: {e: {file: e.csv, nulls: ["${SPEC_A}", "${SPEC_B:-${SPEC_UNSET:-b}}", "$${SPEC_A}", "$1"]}}`, "p.yaml")
	equal(t, p.Inputs[0].Nulls, []string{"x, y: [${SPEC_B}", "b", "${SPEC_A}", "$1"})
}

func TestRedactor(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "token"), []byte("from-a-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PW", "p@ss/w0rd")
	t.Setenv("P", "5432")
	t.Setenv("HOOK", "https://hook.test/T0123/abcdef")
	t.Setenv("DATA", "orders.jsonl")
	redact := Redactor(mustParse(t, `
inputs:
  a: {file: "${DATA}"}
  b: {sql: {url: "postgres://app:${PW}@db.test:${P}/shop", query: q}}
  c: {sql: {url: "mysql://app:1@db.test/shop?password=word", query: q}}
  d:
    http:
      url: ${HOOK}
      headers: {Authorization: "Bearer ${file:token}", Accept: application/json, X-Version: "2"}
`, filepath.Join(dir, "p.yaml")))
	for message, want := range map[string]string{
		"postgres://app:p@ss/w0rd@db.test:5432/shop":   "postgres://app:***@db.test:5432/shop",
		"sent p%40ss%2Fw0rd":                           "sent ***",
		"mysql://app:1@db.test/shop?password=word":     "mysql://app:***@db.test/shop?password=***",
		"GET https://hook.test/T0123/abcdef: 404":      "GET https://hook.test/***: 404",
		"bad token from-a-file":                        "bad token ***",
		"orders.jsonl:1:2: words, no application/json": "orders.jsonl:1:2: words, no application/json",
	} {
		equal(t, redact(message), want)
	}
}

func TestProblemsQuoteNoSecret(t *testing.T) {
	t.Setenv("API_TOKEN", "hunter2 \"hunter3")
	_, err := Parse([]byte(`
commit_interval: ${API_TOKEN}
inputs: {a: {file: a, format: "${API_TOKEN}", where: "a == ${API_TOKEN}"}}
`), "p.yaml")
	if err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v", err)
	}
}
