//go:build services

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

// verdict is what the rules made of one event. Both halves come from one rule.
type verdict struct {
	N           int
	By          string
	Left, Right int
	Rules       []string
}

func TestRulesChangeUnderLoadOnTwoInstances(t *testing.T) {
	const partitions = 4
	s := newKafkaSite(t)
	s.create(partitions, "events")
	s.create(1, "rules", "out") // in one partition, each task's events keep their order
	publish := func(id, rule string) { s.Produce(s.topic("rules"), testkit.Record(0, id, rule)) }
	halves := func(when string, version int) string {
		return fmt.Sprintf(`{"when":%q,"set":{"left":%d,"right":%[2]d}}`, when, version)
	}
	publish("base", `{"when":"n >= 0"}`)
	instances := map[string]*site{}
	for _, name := range []string{"one", "two"} {
		instance := &site{t: t, dir: t.TempDir()}
		instance.write("pipeline.yaml", fmt.Sprintf(`name: %s
kafka: {brokers: %q}
inputs:
  events: {topic: %[1]s.events}
tables:
  rules: {topic: %[1]s.rules}
steps:
  - rules: {table: rules}
  - set: {by: "'%[3]s'"}
outputs:
  out: {topic: %[1]s.out}
`, s.group, strings.Join(s.Brokers, ","), name))
		instances[name] = instance.start()
	}

	output := s.Client(kgo.ConsumeTopics(s.topic("out")), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var arrived []bool
	latest, shown := map[string]verdict{}, [partitions]int{}
	// load keeps events coming, so that changes fall among them, until both instances show a version.
	load := func(version int) {
		clear(latest)
		testkit.Eventually(t, fmt.Sprint("both instances apply version ", version), func() bool {
			var events []*kgo.Record
			for range 200 {
				n := len(arrived)
				events, arrived = append(events, testkit.Record(int32(n%partitions), "", fmt.Sprintf(`{"n":%d,"kind":"x"}`, n))), append(arrived, false)
			}
			s.Produce(s.topic("events"), events...)
			for record := range output.PollFetches(nil).RecordsAll() { //nolint:staticcheck // A nil context polls without waiting.
				var v verdict
				s.check(json.Unmarshal(record.Value, &v))
				if arrived[v.N] || v.Left != v.Right || !slices.Contains(v.Rules, "base") || slices.Contains(v.Rules, "halves") != (v.Left > 0) {
					t.Fatalf("repeated or half changed: %s", record.Value)
				}
				if v.Left > 0 && v.Left < shown[v.N%partitions] {
					t.Fatalf("an older version came back: %s", record.Value)
				}
				arrived[v.N], latest[v.By], shown[v.N%partitions] = true, v, max(shown[v.N%partitions], v.Left)
			}
			return len(latest) == 2 && latest["one"].Left == version && latest["two"].Left == version
		})
	}
	load(0)
	publish("halves", halves("n >= 0", 1))
	load(1)
	publish("halves", halves("kind == 'x'", 2))
	load(2)
	publish("halves", halves("kind = 'x'", 3))
	for _, instance := range instances {
		instance.AwaitLog(`rule "halves": when, column 6`)
	}
	load(2)
	publish("halves", "")
	load(0)

	numbers := map[int]bool{}
	records := s.Committed(s.topic("out"), len(arrived))
	for _, record := range records {
		var v verdict
		s.check(json.Unmarshal(record.Value, &v))
		numbers[v.N] = true
	}
	if len(records) != len(arrived) || len(numbers) != len(arrived) || slices.Max(shown[:]) != 2 {
		t.Errorf("%d events gave %d records, of which %d differ; versions reached %v", len(arrived), len(records), len(numbers), shown)
	}
	for _, instance := range instances {
		instance.Stop()
	}
	one, two := instances["one"].summary().RuleSets[0], instances["two"].summary().RuleSets[0]
	if one.Version != two.Version || one.Refused != 1 || two.Refused != 1 || len(one.Rules) != 1 {
		t.Errorf("the instances report %+v and %+v", one, two)
	}
}
