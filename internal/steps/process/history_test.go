package process_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const (
	epoch      = 1_700_000_000 // the second that histories start at
	lateness   = 5
	keys       = 6
	partitions = 2
	never      = math.MinInt / 2
)

// An arrival is an event of a history. Key 0 stands for null.
type arrival struct {
	id, key, at int
	input       string
}

// keyFields has another name for each input's key.
var keyFields = map[string]string{"a": "k", "b": "ref"}

func (a arrival) partition() int { return a.key % partitions }

func (a arrival) json() string {
	key := "null"
	if a.key != 0 {
		key = fmt.Sprint(a.key)
	}
	return fmt.Sprintf(`{"id":%d,%q:%s,"ts":%d}`, a.id, keyFields[a.input], key, a.at)
}

// drawHistory returns events that are up to disorder seconds out of order.
func drawHistory(random *rand.Rand, count, disorder int, inputs []string) []arrival {
	history, now := make([]arrival, count), epoch
	for i := range history {
		now += []int{0, 0, 1, 1, 2, 3, 12}[random.IntN(7)]
		history[i] = arrival{id: i + 1, key: random.IntN(keys), at: now - random.IntN(disorder+1), input: inputs[random.IntN(len(inputs))]}
	}
	return history
}

// closing moves time past all of a history. The pipeline drops it for its lack of an id.
const closing = `{"ts":1700100000}`

// A subject is a keyed step and a naive model of it.
type subject struct {
	name, step string
	inputs     []string
	perKey     bool
	// model returns the output, in any order, of one task that reads each input
	// as one partition. If no event is late, it is the output of any other layout.
	model func(history []arrival, marks *watermarks) []string
}

// pipeline takes the settings of a source or an output from place.
func (s subject) pipeline(place func(name string) string) string {
	text := []byte("inputs:\n")
	for _, name := range s.inputs {
		text = fmt.Appendf(text, "  %s: {%s time: ts, lateness: %ds, idle: 1h}\n", name, place(name), lateness)
	}
	settings := strings.TrimSuffix(s.step, "}")
	if s.perKey {
		settings += ", watermark: per_key"
	}
	return string(text) + fmt.Sprintf(`steps:
  - filter: id != null
  - {name: subject, %s}}
  - process: {use: stamp}
on_error: bad
outputs: {out: {%s}, bad: {%s}}
`, settings, place("out"), place("bad"))
}

func (s subject) want(history []arrival) []string {
	return s.model(history, &watermarks{subject: s, greatest: map[string]int{}})
}

// watermarks works out event time as the manual describes it.
type watermarks struct {
	subject
	greatest map[string]int // by input, or by key
}

func (w *watermarks) observe(a arrival) {
	for _, name := range []string{a.input, fmt.Sprint(a.key)} {
		w.greatest[name] = max(w.greatest[name], a.at)
	}
}

func (w *watermarks) of(key int) int {
	names, least := w.inputs, math.MaxInt
	if w.perKey {
		names = []string{fmt.Sprint(key)}
	}
	for _, name := range names {
		at, seen := w.greatest[name]
		if !seen {
			return never
		}
		least = min(least, at-lateness)
	}
	return least
}

// compare ignores the order of events and of their fields, and the fields named.
func compare(t *testing.T, got, want []string, ignored ...string) {
	t.Helper()
	tidy := func(events []string) (tidied []string) {
		for _, text := range events {
			var fields map[string]any
			if err := json.Unmarshal([]byte(text), &fields); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			for _, name := range ignored {
				delete(fields, name)
			}
			sorted, _ := json.Marshal(fields)
			tidied = append(tidied, string(sorted))
		}
		return slices.Sorted(slices.Values(tidied))
	}
	got, want = tidy(got), tidy(want)
	if len(want) == 0 || !slices.Equal(got, want) {
		lacking := func(from, in []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(from), func(e string) bool { return slices.Contains(in, e) }), "\n")
		}
		t.Fatalf("got %d events, want %d; missing:\n%s\nunexpected:\n%s", len(got), len(want), lacking(want, got), lacking(got, want))
	}
}
