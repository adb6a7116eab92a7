//go:build services

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

func TestBranchesWithKeysOfTheirOwnSurviveKillsOnKafka(t *testing.T) {
	const rounds, perRound, start = 5, 200, 1_700_000_000
	s := newKafkaSite(t)
	s.create(2, "events", "cards", "shops")
	s.write("pipeline.yaml", fmt.Sprintf(`name: %s
kafka: {brokers: %q}
inputs: {events: {topic: %[1]s.events, time: ts}}
steps: [copy: cards]
outputs:
  cards: {topic: %[1]s.cards, steps: [features: {key: card, into: ., compute: {count: {fn: count}}}]}
  shops: {topic: %[1]s.shops, steps: [features: {key: shop, into: ., compute: {count: {fn: count}}}]}
`, s.group, strings.Join(s.Brokers, ",")))
	keys := map[string]int{"cards": 7, "shops": 11}
	for round := range rounds {
		var records []*kgo.Record
		for n := round * perRound; n < (round+1)*perRound; n++ {
			event := fmt.Sprintf(`{"ts":%d,"card":%d,"shop":%d}`, start+n, n%keys["cards"], n%keys["shops"])
			records = append(records, testkit.Record(int32(n%2), "", event))
		}
		s.Produce(s.topic("events"), records...)
		s.start()
		s.Committed(s.topic("cards"), round*perRound+1)
		s.Kill()
	}
	s.start("--until-end").Exit(0)
	for output, distinct := range keys {
		seen := map[int]bool{}
		for _, record := range s.Committed(s.topic(output), rounds*perRound) {
			var e struct{ TS, Count int }
			s.check(json.Unmarshal(record.Value, &e))
			if e.Count != (e.TS-start)/distinct+1 || seen[e.TS] {
				t.Fatalf("%s has %s", output, record.Value)
			}
			seen[e.TS] = true
		}
	}
}
