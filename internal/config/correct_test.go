package config

import (
	"strings"
	"testing"
	"time"
)

func correcting(input, steps string) string {
	return "kafka: {brokers: localhost:9092}\ninputs:\n  in: {" + input + "}\n" + `tables:
  t: {file: t.csv, key: k}
  asked: {http: {url: "http://localhost/{key}"}, key: k, on_demand: true}
steps: [` + steps + "]"
}

const (
	correctedWeek = "topic: in, correct: {id: id, for: 7d}"
	joinStepText  = "join: {table: t, key: k}"
	windowText    = "window: {key: k, tumble: 1h, compute: {n: {fn: count}}}"
	featuresText  = "features: {key: k, compute: {n: {fn: count, over: 1h}}}"
)

func TestWhatCannotBeCorrectedIsRefused(t *testing.T) {
	for _, c := range []struct{ input, steps, want string }{
		{"file: in.jsonl, correct: true", "", "no message keys"},
		{"topic: in, correct: true", "", "kept for ever"},
		{"file: in.jsonl, correct: {id: id, for: 7d}", "", "for needs event times"},
		{correctedWeek + `, where: 'lookup("t", k) != nil'`, "", "make it in a filter or set step"},
		{correctedWeek, "hold: {key: k, table: t}", "hold cannot take back"},
		{correctedWeek, "rules: {table: t, keep: 1h}", "rules cannot take back"},
		{correctedWeek, "set: {_time: at}", "set time on the input"},
		{correctedWeek, featuresText + ", " + joinStepText, "look it up before that step"},
		{correctedWeek, "join: {table: asked, key: k}", "does not tell when its rows change"},
		{correctedWeek, "join: {table: t, key: k, wait: {for: 1s, keep_order: k}}", "keep_order does not apply with correct"},
		{correctedWeek, "{name: correct, filter: k > 1}", `"correct" is taken`},
		{correctedWeek + ", late_limit: 1h", windowText, "raise it to 168h0m5s"},
		{"topic: in, changelog: upsert, correct: true", windowText, "say how long events are corrected"},
	} {
		_, err := Parse([]byte(correcting(c.input, c.steps)), "pipeline.yaml")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("{%s} with [%s] gives %v, want %q", c.input, c.steps, err, c.want)
		}
	}
}

func TestAWindowEndsWhatIsCorrected(t *testing.T) {
	p := mustParse(t, correcting(correctedWeek, joinStepText+", "+windowText+", hold: {key: k, table: t}"), "pipeline.yaml")
	p, err := Resolve(*p)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, len(p.Steps), 4)
	equal(t, StepPath(p, 1), "steps[0]")
	equal(t, [...]bool{IsCorrected(p, 1), IsCorrected(p, 2), IsCorrected(p, 3)}, [...]bool{true, false, false})
	equal(t, LateLimit(p, &p.Inputs[0]), 7*24*time.Hour+defaultLateness)
}
