package process_test

import (
	"encoding/json"
	"fmt"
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
	top        string            // more settings for the top level
	files      map[string]string // that the settings name
	perKey     bool
	defaults   bool     // its inputs do not set lateness or idle
	ignored    []string // the fields that depend on the order of arrival
	// model returns the final answers, in any order.
	model func(history []arrival) []string
}

// pipeline takes the settings of a source or an output from place.
func (s subject) pipeline(place func(name string) string) string {
	timing := fmt.Sprintf(", lateness: %ds, idle: 1h", lateness)
	if s.defaults {
		timing = ""
	}
	text := []byte("inputs:\n")
	for _, name := range s.inputs {
		text = fmt.Appendf(text, "  %s: {%s time: ts%s}\n", name, place(name), timing)
	}
	settings := strings.TrimSuffix(s.step, "}")
	if s.perKey {
		settings += ", watermark: per_key"
	}
	return s.top + string(text) + fmt.Sprintf(`steps:
  - filter: id != null
  - {name: subject, %s}}
  - process: {use: stamp}
on_error: bad
outputs: {out: {%s}, bad: {%s}}
`, settings, place("out"), place("bad"))
}

// compare ignores the order of events and of their fields, and the fields named. An event
// that is _deleted takes away one that came before it.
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
			deleted := fields["_deleted"] == true
			delete(fields, "_deleted")
			sorted, _ := json.Marshal(fields)
			earlier := slices.Index(tidied, string(sorted))
			switch {
			case !deleted:
				tidied = append(tidied, string(sorted))
			case earlier < 0:
				t.Fatalf("%s deletes nothing", text)
			default:
				tidied = slices.Delete(tidied, earlier, earlier+1)
			}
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
