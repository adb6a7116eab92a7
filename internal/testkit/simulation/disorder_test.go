package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// These scenarios have no setting about time but `time`. Each model is a batch
// answer over the events in order of time.

const readingsInput = `
inputs:
  readings: {topic: readings, time: ts}
outputs:
  out: {topic: out}
steps:
`

type reading struct {
	id, key, value int
	at             event.Time
}

func (r reading) String() string {
	return fmt.Sprintf(`{"id":%d,"k":%d,"v":%d,"ts":%q}`, r.id, r.key, r.value, r.at.AppendRFC3339(nil))
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit))).Truncate(time.Millisecond)
}

// send makes readings with quiet spells and up to 3 s of disorder, and returns them
// in order of time. If rough, one producer holds its events back for a while, and
// a few events are dated an hour ahead.
func (s *scenario) send(random *rand.Rand, input int, rough bool) (sorted []reading) {
	const keys = 5
	now := epoch
	pausedUntil := epoch
	for id := range 60 + random.IntN(150) {
		now = now.Add(time.Millisecond + upTo(random, time.Second))
		if random.IntN(80) == 0 {
			now = now.Add(time.Minute)
		}
		if rough && random.IntN(60) == 0 {
			pausedUntil = now.Add(time.Minute)
		}
		r := reading{id: id, key: random.IntN(keys), value: 1 + random.IntN(99), at: now}
		a := arrival{at: now.Add(upTo(random, 3*time.Second)), to: input, key: random.IntN(12)}
		if a.key%4 == 0 {
			a.at = max(a.at, pausedUntil)
		}
		if rough && random.IntN(100) == 0 {
			r.at = r.at.Add(time.Hour)
		}
		a.value = r.String()
		s.arrivals = append(s.arrivals, a)
		sorted = append(sorted, r)
	}
	slices.SortFunc(sorted, func(a, b reading) int { return cmp.Compare(a.at, b.at) })
	return sorted
}

type window struct {
	key        int
	start, end event.Time
}

func floor(at event.Time, to time.Duration) event.Time { return at - at%event.Time(to) }

func windowScenario(steps string) scenario {
	return scenario{pipeline: readingsInput + steps, want: map[string][]string{"out": nil}, identity: []string{"k", "window_start"}}
}

func (s *scenario) expectWindows(totals map[window]int) {
	for w, total := range totals {
		s.expect("out", `{"k":%d,"window_start":%q,"window_end":%q,"total":%d}`, w.key, w.start.AppendRFC3339(nil), w.end.AppendRFC3339(nil), total)
	}
}

func slidingTotals(readings []reading, size, every time.Duration) map[window]int {
	totals := map[window]int{}
	for _, r := range readings {
		for start := floor(r.at, every); start.Add(size) > r.at; start = start.Add(-every) {
			totals[window{r.key, start, start.Add(size)}] += r.value
		}
	}
	return totals
}

const total = "compute: {total: {fn: sum, of: v}}"

func tumbling(random *rand.Rand) scenario {
	s := windowScenario("- window: {key: k, tumble: 10s, watermark: " + pick(random, []string{"shared", "per_key"}) + ", " + total + "}")
	s.expectWindows(slidingTotals(s.send(random, 0, true), 10*time.Second, 10*time.Second))
	return s
}

func sliding(random *rand.Rand) scenario {
	s := windowScenario("- window: {key: k, slide: {size: 15s, every: 5s}, " + total + "}")
	s.expectWindows(slidingTotals(s.send(random, 0, true), 15*time.Second, 5*time.Second))
	return s
}

func sessions(random *rand.Rand) scenario {
	s := windowScenario("- window: {key: k, session: 3s, " + total + "}")
	totals := map[window]int{}
	last := map[int]window{}
	for _, r := range s.send(random, 0, true) {
		grown := window{r.key, r.at, r.at.Add(3 * time.Second)}
		if before := last[r.key]; r.at < before.end {
			grown.start = before.start
			r.value += totals[before]
			delete(totals, before)
		}
		totals[grown] = r.value
		last[r.key] = grown
	}
	s.expectWindows(totals)
	return s
}

func filteredWindows(random *rand.Rand) scenario {
	s := windowScenario("- window: {key: k, tumble: 10s, " + total + "}\n- filter: total % 3 != 0")
	totals := slidingTotals(s.send(random, 0, true), 10*time.Second, 10*time.Second)
	maps.DeleteFunc(totals, func(_ window, total int) bool { return total%3 == 0 })
	s.expectWindows(totals)
	return s
}

// windowsOfWindows has a filter between the two, which a revision may no longer pass.
func windowsOfWindows(random *rand.Rand) scenario {
	s := windowScenario(`
- window: {key: k, tumble: 5s, compute: {v: {fn: sum, of: v}}}
- filter: v < 120
- set: {k: v % 2}
- window: {key: k, tumble: 20s, ` + total + "}")
	var results []reading
	for w, sum := range slidingTotals(s.send(random, 0, true), 5*time.Second, 5*time.Second) {
		if sum < 120 {
			results = append(results, reading{key: sum % 2, value: sum, at: w.start})
		}
	}
	s.expectWindows(slidingTotals(results, 20*time.Second, 20*time.Second))
	return s
}

func repeats(random *rand.Rand) scenario {
	s := scenario{pipeline: readingsInput + "- dedupe: {key: id, within: 5s}", want: map[string][]string{"out": nil}}
	for _, r := range s.send(random, 0, true) {
		s.expect("out", "%s", r)
	}
	for range len(s.arrivals) / 3 {
		again := pick(random, s.arrivals)
		again.at = again.at.Add(upTo(random, 2*time.Minute))
		again.key = random.IntN(12)
		s.arrivals = append(s.arrivals, again)
	}
	return s
}

func orderedFeatures(random *rand.Rand) scenario {
	const features = "- features: {key: k, ordered: true, into: ., compute: {total: {fn: sum, of: v, over: 20s}}}"
	s := scenario{pipeline: readingsInput + features, want: map[string][]string{"out": nil}}
	sorted := s.send(random, 0, false)
	for i, r := range sorted {
		total := 0
		for _, earlier := range sorted[:i+1] {
			if earlier.key == r.key && earlier.at > r.at.Add(-20*time.Second) {
				total += earlier.value
			}
		}
		text := r.String()
		s.expect("out", `%s,"total":%d}`, text[:len(text)-1], total)
	}
	return s
}

func pairs(random *rand.Rand) scenario {
	s := scenario{want: map[string][]string{"out": nil}, identity: []string{"a", "b"}, pipeline: `
inputs:
  a: {topic: a, time: ts}
  b: {topic: b, time: ts}
outputs:
  out: {topic: out}
steps:
- pair: {left: {input: a, key: k}, right: {input: b, key: k}, within: 2s, kind: left}
`}
	left, right := s.send(random, 0, true), s.send(random, 1, true)
	for _, a := range left {
		partners := 0
		for _, b := range right {
			if a.key == b.key && time.Duration(a.at-b.at).Abs() <= 2*time.Second {
				s.expect("out", `{"a":%s,"b":%s}`, a, b)
				partners++
			}
		}
		if partners == 0 {
			s.expect("out", `{"a":%s,"b":null}`, a)
		}
	}
	return s
}

// heldReadings has one key held for a while, whose events then reach closed windows.
func heldReadings(random *rand.Rand) scenario {
	s := windowScenario(`
- hold: {key: k, table: frozen}
- window: {key: k, tumble: 10s, ` + total + `}
tables: {frozen: {topic: frozen, key: k, delete_when: thawed}}`)
	readings := s.send(random, 0, true)
	thawed := readings[len(readings)/2].at
	s.arrivals = append(s.arrivals,
		arrival{at: epoch, isRow: true, value: `{"k":1,"thawed":false}`},
		arrival{at: thawed, isRow: true, value: `{"k":1,"thawed":true}`})
	s.expectWindows(slidingTotals(readings, 10*time.Second, 10*time.Second))
	return s
}

var totalsInGo = step.Define("totals", func(s *step.Setup, _ struct{}) error {
	windows, err := step.NewWindows(s, "values", step.Windowing[int64]{
		Size: 10 * time.Second,
		Apply: func(c step.Context, w step.Window, values iter.Seq[int64]) error {
			var sum int64
			for value := range values {
				sum += value
			}
			c.Emit(struct {
				Key   json.Number `json:"k"`
				Start time.Time   `json:"window_start"`
				End   time.Time   `json:"window_end"`
				Total int64       `json:"total"`
			}{json.Number(c.Key()), w.Start, w.End, sum})
			return nil
		},
	})
	s.OnEvent(func(c step.Context, e step.Event) error {
		windows.Add(c, e.Int("v"))
		e.Drop()
		return nil
	})
	return err
})

func windowsInGo(random *rand.Rand) scenario {
	s := windowScenario("- process: {key: k, use: totals}")
	s.expectWindows(slidingTotals(s.send(random, 0, true), 10*time.Second, 10*time.Second))
	return s
}
