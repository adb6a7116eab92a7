package task_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/testkit"
)

// graceLine is a line of the inputs or outputs of Kafka Streams' tests.
type graceLine struct {
	Step      int
	AfterStep int `json:"after_step"`
	Side      string
	Key, TS   int64
	Value     *string
	Event     string
	Row       *string
}

func (l graceLine) String() string {
	row := "null"
	if l.Row != nil {
		row = *l.Row
	}
	return fmt.Sprintf("step %02d: %s at %d has %s", l.AfterStep, l.Event, l.TS, row)
}

func readGrace(t *testing.T, name string) (lines []graceLine) {
	for text := range bytes.Lines(must(os.ReadFile(testkit.Outside(t, "kafka-streams-grace", name)))) {
		lines = append(lines, graceLine{})
		if err := json.Unmarshal(text, &lines[len(lines)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return lines
}

// Kafka Streams measures its grace period by the greatest event time seen, and
// delay is measured by the wall clock. Here the wall clock, and the table's
// probes, are made to follow that time, under which the two must agree.
func TestDelayAgreesWithKafkaStreamsGrace(t *testing.T) {
	for _, c := range []struct{ name, kind, onMiss string }{
		{"delay", "inner", "drop"}, {"late", "inner", "drop"}, {"out-of-order", "inner", "drop"}, {"out-of-order", "left", "keep"},
	} {
		t.Run(c.name+" "+c.kind, func(t *testing.T) {
			r := newRig(t, setup{table: "time: ts, delay: 2ms", steps: "join: {table: t, key: key, as_of: true, on_miss: " + c.onMiss + "}"})
			r.now, r.current = 0, 0
			var got []graceLine
			for _, in := range readGrace(t, c.name+".input.jsonl") {
				var lines []string
				switch {
				case in.Side == "table" && in.Value == nil:
					r.put(fmt.Sprintf(`{"id":%d,"ts":%d,"gone":true}`, in.Key, in.TS))
				case in.Side == "table":
					r.put(fmt.Sprintf(`{"id":%d,"ts":%d,"v":%q}`, in.Key, in.TS, *in.Value))
				case in.Value != nil:
					r.pass(max(0, time.Duration(in.TS)*time.Millisecond-time.Duration(r.now)))
					lines = r.feed(fmt.Sprintf(`{"key":%d,"ts":%d,"event":%q}`, in.Key, in.TS, *in.Value))
				}
				for _, line := range lines {
					out := graceLine{AfterStep: in.Step}
					r.check(json.Unmarshal([]byte(line), &out))
					if row := event.ParsePath("t.v").In([]byte(line)); row != nil {
						out.Row = new(string(event.Text(row)))
					}
					got = append(got, out)
				}
			}
			want := readGrace(t, c.name+".expected-"+c.kind+".jsonl")
			if !slices.EqualFunc(got, want, func(a, b graceLine) bool { return a.String() == b.String() }) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}
