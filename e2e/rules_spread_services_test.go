//go:build services

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit"
)

// Two instances count the cards between them. A rule comes while they run, one is killed,
// and the last events meet the state of a savepoint in another number of tasks.
func TestSpreadRulesEqualSQLOnTwoInstances(t *testing.T) {
	const streamStart, batch = 500, 250
	s, payments := newKafkaSite(t), randomPayments(streamStart+6*batch)
	want := s.answersOfSQL(payments, streamStart)
	s.create(paymentPartitions, "payments")
	s.create(1, "rules", "out")
	s.write("past.jsonl", paymentLines(payments[:streamStart]))
	for name, tasks := range map[string]int{"four": 4, "three": 3} {
		s.write(name+".yaml", fmt.Sprintf(`name: %s.%s
kafka: {brokers: %q, tasks: %d}
inputs: {payments: {topic: %[1]s.payments, time: ts, idle: 1h, lateness: 2400h, late_limit: 2400h}}
tables: {rules: {topic: %[1]s.rules}}
steps: [{rules: {table: rules, key: card, keep: 26h, history: {file: past.jsonl}}}]
outputs: {out: {topic: %[1]s.out}}
`, s.group, name, strings.Join(s.Brokers, ","), tasks))
	}
	publish := func(id, compute string) {
		s.Produce(s.topic("rules"), testkit.Record(0, id, fmt.Sprintf(`{"key":"card","compute.v":%q,"set.got.%s":"v"}`, compute, id)))
	}
	sent := 0
	send := func() {
		s.producePayments("payments", payments[streamStart+sent:][:batch])
		sent += batch
	}
	await := func() { s.Committed(s.topic("out"), sent) }

	publish("sum", "{fn: sum, of: amount, over: 24h}")
	one, other := s.garnish("run", "four.yaml", "--state", "one"), s.garnish("run", "four.yaml", "--state", "other")
	one.AwaitLog("is running")
	other.AwaitLog("is running")
	send()
	await()
	publish("shops", "{fn: distinct, of: shop, over: 24h}")
	send()
	await()
	send()
	other.Kill()
	other = s.garnish("run", "four.yaml", "--state", "other")
	send()
	await()
	other.AwaitLog("is running")
	other.Stop()
	one.Stop()

	s.garnish("savepoint", "four.yaml", "saved").Exit(0)
	publish("refunds", "{fn: count, over: 24h, where: amount < 0}")
	send()
	send()
	s.garnish("run", "three.yaml", "--from", "saved", "--until-end").Exit(0)

	last := map[string]int{}
	for _, record := range s.Committed(s.topic("out"), sent) {
		var got struct {
			payment
			Got        map[string]float64
			Rules      []string
			Incomplete []string `json:"_incomplete_rules"`
		}
		s.check(json.Unmarshal(record.Value, &got))
		isRescaled := got.ID >= streamStart+4*batch
		if got.ID <= last[got.Card] || got.Incomplete != nil || !slices.Contains(got.Rules, "sum") || isRescaled && len(got.Got) != 3 {
			t.Fatalf("repeated, out of order or lacking a rule: %s", record.Value)
		}
		last[got.Card] = got.ID
		for id, value := range got.Got {
			if answer := *want[got.ID][id]; math.Abs(value-answer) > 1e-9 {
				t.Fatalf("SQL has %v for %s of %s", answer, id, record.Value)
			}
		}
	}
}
