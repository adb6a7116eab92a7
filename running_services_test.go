//go:build services

package garnish_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

func TestAnyInstanceLeadsToTheAnswer(t *testing.T) {
	t.Parallel()
	const cards = 24
	k := testkit.RealKafka(t)
	in, out, owners := k.Topic("ask-in", 2), k.Topic("ask-out", 2), k.Topic("ask-owners", 2, "cleanup.policy=compact")
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	err := os.WriteFile(rules, []byte(`- {id: again, key: card, compute: {n: {fn: count}}, when: n == 2}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	pipeline, err := garnish.Parse(fmt.Appendf(nil, `kafka: {brokers: [%q], group: %s}
inputs: {payments: {topic: %s}}
tables:
  owners: {topic: %s, key: card, sharded: true}
  rules: {file: %q, key: id}
steps:
  - {name: once, dedupe: {key: id, within: 1h}}
  - features: {key: card, compute: {total: {fn: sum, of: amount, over: 1h}}}
  - join: {table: owners, key: card, into: owner}
  - rules: {table: rules}
outputs: {out: {topic: %s}}
`, os.Getenv("GARNISH_TEST_KAFKA"), testkit.UniqueName("ask"), in, owners, rules, out), "pipeline.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var payments, rows []*kgo.Record
	for card := range cards {
		payments = append(payments, testkit.Record(int32(card%2), "", fmt.Sprintf(`{"id":%d,"card":%[1]d,"amount":%[1]d}`, card)))
		rows = append(rows, testkit.Record(int32(card%2), fmt.Sprint(card), fmt.Sprintf(`{"card":%d,"name":"n%[1]d"}`, card)))
	}
	k.Produce(owners, rows...)
	k.Produce(in, payments...)
	a, b := startInstance(t, pipeline), startInstance(t, pipeline)
	k.Committed(out, cards)

	// askAll returns the most redirects that a question took, or -1 if an answer was wrong.
	askAll := func(at instance) (most int) {
		for card := range cards {
			features, _ := at.ask(t, http.MethodGet, fmt.Sprint("/api/steps/features/features?key=", card), "")
			enriched, redirects := at.ask(t, http.MethodPost, "/api/enrich", fmt.Sprintf(`{"id":%d,"card":%d,"amount":100}`, 100+card, card))
			repeat, _ := at.ask(t, http.MethodPost, "/api/enrich", fmt.Sprintf(`{"id":%d}`, card))
			want := fmt.Sprintf(`"features":{"total":%d},"owner":{"card":%d,"name":"n%[2]d"},"rules":["again"]`, 100+card, card)
			if !strings.Contains(features, fmt.Sprintf(`{"total":%d}`, card)) || !strings.Contains(enriched, want) || !strings.Contains(repeat, "dropped") {
				t.Log(features, enriched, repeat)
				return -1
			}
			most = max(most, redirects)
		}
		return most
	}
	testkit.Eventually(t, "an event to need both instances", func() bool { return askAll(a) >= 2 && askAll(b) >= 2 })

	elsewhere := 0
	for card := range cards {
		_, err := a.Features(t.Context(), "features", time.Time{}, fmt.Sprint(card))
		if other, ok := errors.AsType[*garnish.ElsewhereError](err); ok && other.Address == b.url {
			elsewhere++
		} else if err != nil {
			t.Error(err)
		}
	}
	if elsewhere == 0 || elsewhere == cards {
		t.Errorf("%d keys of %d are on the other instance", elsewhere, cards)
	}

	b.stop()
	testkit.Eventually(t, "the tasks to move", func() bool { return askAll(a) == 0 })
}
