package plan

import (
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/kafka/topology"
)

// topologyOf takes steps with semicolons between them. K and L start stages, and W waits.
func topologyOf(t *testing.T, steps string) topology.Topology {
	t.Helper()
	steps = strings.NewReplacer(
		"K", "{name: k, dedupe: {key: k}}", "L", "{name: l, dedupe: {key: l}}",
		"W", "{name: w, join: {table: rows, key: k, into: row, wait: 1h}}", ";", "\n  - ",
	).Replace(steps)
	const head = "kafka: {brokers: 'localhost:9092'}\ninputs: {in: {topic: in}}\noutputs: {out: {topic: out}}\n" +
		"tables: {rows: {topic: rows, key: k}}\nsteps:\n  - "
	p, err := config.Parse([]byte(head+steps), "p.yaml")
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := Compile(p, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return compiled.Topology()
}

func TestWhichEditsMayRoll(t *testing.T) {
	for _, c := range []struct{ before, after, refusal string }{
		{"set: {a: 1};K;set: {b: 1}", "set: {a: 2};K;set: {b: 2}", ""},
		{"set: {a: 1};K;set: {a: 2}", "set: {a: 3};K;set: {a: 4}", ""},
		{"set: {a: 1};filter: x;K", "filter: x;set: {a: 1};K", ""},
		{"K", "set: {a: 1};K;set: {b: 1}", ""},
		{"set: {a: 1};K;set: {b: 1}", "K", ""},
		{"set: {a: 1};K", "{name: one, set: {a: 1}};K;filter: x", ""},
		{"set: {a: 1}", "K;set: {a: 1}", ""},
		{"K;set: {a: 1}", "K;L;set: {a: 1}", ""},
		{"set: {a: 1};K", "K;set: {a: 1}", "moves step set across the repartition topic of step k"},
		{"K;set: {a: 1}", "set: {a: 2};K", "moves step set"},
		{"K;set: {a: 1};L", "K;L;set: {a: 1}", "topic of step l"},
		{"set: {a: 1};K;set: {a: 2}", "set: {a: 2};K;set: {a: 1}", "moves step set"},
		{"set: {a: 1};K", "set: {z: 1};K;set: {a: 2}", "moves step set"},
		{"set: {a: 1};K", "K;set: {a: 1, b: 2}", "removes step set on one side"},
		{"set: {a: 1};W", "set: {a: 2};W;set: {b: 1}", ""},
		{"set: {a: 1};filter: x;W", "filter: x;set: {a: 1};W", ""},
		{"K;set: {a: 1};W", "K;W;set: {a: 1}", "moves step set across the wait of step w"},
		{"W;set: {a: 1}", "set: {a: 1};W", "moves step set across the wait of step w"},
		{"K;L", "L;K", "moves step"},
		{"K", "{name: k, dedupe: {key: other}}", "changes which task of step k"},
		{"K", "{name: k, when: x, dedupe: {key: k}}", "changes which task of step k"},
		{"K;L", "K", "removes a stage"},
		{"L", "K;L", "adds one before another"},
	} {
		reason := ""
		if conflict := topology.Compare(topologyOf(t, c.before), topologyOf(t, c.after)); conflict != nil {
			reason = conflict.Reason
		}
		if !strings.Contains(reason, c.refusal) || c.refusal == "" && reason != "" {
			t.Errorf("from %s to %s: got %q, want %q", c.before, c.after, reason, c.refusal)
		}
	}
}

func TestAnEarlierBuildSharesOnlyOneStage(t *testing.T) {
	earlier := topology.Topology{Unknown: true, Stages: []topology.Stage{{}}}
	if conflict := topology.Compare(earlier, topologyOf(t, "filter: x")); conflict != nil {
		t.Error(conflict.Reason)
	}
	if topology.Compare(earlier, topologyOf(t, "K")) == nil {
		t.Error("its records between stages are not ours")
	}
}
