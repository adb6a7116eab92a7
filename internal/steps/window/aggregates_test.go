package window_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/garnishtest"
	"example.com/garnish/internal/state"
)

func TestOffsetsAndMonthsGoByTheZonesClock(t *testing.T) {
	for window, want := range map[string]string{
		"tumble: 1h, offset: 15m":                      "2024-03-31T02:15:00Z 2024-03-31T03:15:00Z",
		"tumble: 7d, offset: 4d":                       "2024-03-25T00:00:00Z 2024-04-01T00:00:00Z",
		"tumble: 1d, offset: -8h":                      "2024-03-30T16:00:00Z 2024-03-31T16:00:00Z",
		"tumble: 1d, offset: 6h, zone: Europe/Berlin":  "2024-03-30T06:00:00+01:00 2024-03-31T06:00:00+02:00",
		"tumble: 1mo, zone: Europe/Berlin":             "2024-03-01T00:00:00+01:00 2024-04-01T00:00:00+02:00",
		"tumble: 1mo, offset: 14d":                     "2024-03-15T00:00:00Z 2024-04-15T00:00:00Z",
		"tumble: 3mo":                                  "2024-01-01T00:00:00Z 2024-04-01T00:00:00Z",
		"tumble: 1y, zone: Asia/Tokyo":                 "2024-01-01T00:00:00+09:00 2025-01-01T00:00:00+09:00",
		"tumble: 1y, offset: 3mo":                      "2023-04-01T00:00:00Z 2024-04-01T00:00:00Z",
		"slide: {size: 2mo, every: 1mo}":               "2024-02-01T00:00:00Z 2024-04-01T00:00:00Z 2024-03-01T00:00:00Z 2024-05-01T00:00:00Z",
		"slide: {size: 90m, every: 1h}, offset: 3h20m": "2024-03-31T02:20:00Z 2024-03-31T03:50:00Z",
	} {
		p := start(t, "time: ts", "window: {"+window+"}", "")
		p.Send("in", `{"ts":"2024-03-31T03:00:00Z"}`)
		p.End()
		var bounds []string
		for _, r := range garnishtest.Read[map[string]string](p, "") {
			bounds = append(bounds, r["window_start"], r["window_end"])
		}
		if got := strings.Join(bounds, " "); got != want {
			t.Errorf("%s: got %s, want %s", window, got, want)
		}
	}
}

// outcome is a result of estimates.
type outcome struct {
	Start                  time.Time `json:"window_start"`
	End                    time.Time `json:"window_end"`
	About, P90, Heat, Mean float64
	Best                   []struct{ TS string }
}

const estimates = `compute: {about: {fn: approx_distinct, of: v}, p90: {fn: percentile, of: v, p: 0.9},
  heat: {fn: sum, of: v, half_life: 3s}, mean: {fn: mean, of: v, half_life: 1m}, best: {fn: top, of: ., by: tenth, n: 5}}`

// wideReadings have thousands of values, a time each, and stragglers that join sessions.
func wideReadings(random *rand.Rand) (readings []reading) {
	for at := range 2500 {
		if at%1000 < 990 {
			readings = append(readings, reading{"a", at, random.IntN(3000) - 500})
		}
	}
	for i := range readings {
		j := min(i+random.IntN(3)*random.IntN(20), len(readings)-1)
		readings[i], readings[j] = readings[j], readings[i]
	}
	return append(readings, reading{"a", 995, 0})
}

func checkEstimates(t *testing.T, results []string, readings []reading) {
	t.Helper()
	for _, result := range results {
		var got outcome
		if err := json.Unmarshal([]byte(result), &got); err != nil {
			t.Fatal(err)
		}
		start, end := int(got.Start.Sub(origin).Seconds()), int(got.End.Sub(origin).Seconds())
		in := slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return r.at < start || r.at >= end })
		var values []int
		var heat, sum, weights float64
		for _, r := range in {
			values = append(values, r.value)
			heat += float64(r.value) * math.Exp2(float64(r.at-end)/3)
			sum += float64(r.value) * math.Exp2(float64(r.at-end)/60)
			weights += math.Exp2(float64(r.at-end) / 60)
		}
		slices.Sort(values)
		p90 := float64(values[(9*len(values)+9)/10-1])
		near := func(got, want, share float64) bool { return math.Abs(got-want) <= share*math.Abs(want) }
		distinct := float64(len(slices.Compact(values)))
		if !near(got.About, distinct, 0.02) || !near(got.P90, p90, 0.005) || !near(got.Heat, heat, 1e-9) || !near(got.Mean, sum/weights, 1e-9) {
			t.Fatalf("got %+v, want %v, %v, %v and %v", got, distinct, p90, heat, sum/weights)
		}
		slices.SortFunc(in, func(a, b reading) int { return (b.value/100-a.value/100)*1e6 + a.at - b.at })
		for i, r := range in[:min(len(in), 5)] {
			if got.Best[i].TS != stamp(r.at) {
				t.Fatalf("got %+v, want %s in place %d", got, stamp(r.at), i)
			}
		}
	}
}

// The revised events come from an earlier window, so that they are retracted.
func TestEstimatesAreCloseAndTheSameInAnyOrder(t *testing.T) {
	const tenth = "set: {tenth: 'div(v, 100)'}, "
	const revised = "window: {key: k, tumble: 1s, compute: {v: {fn: sum, of: v}}}, set: {ts: window_start, _time: window_start}, "
	for seed, kind := range []string{"tumble: 840s", "slide: {size: 840s, every: 168s}", "session: 8s"} {
		t.Run(kind, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 9))
			readings := wideReadings(random)
			window := tenth + "window: {key: k, " + kind + ", " + estimates + "}"
			sorted := slices.SortedFunc(slices.Values(readings), func(a, b reading) int { return a.at - b.at })
			want := lastRevisions(t, runOnFiles(t, "", window, sorted))
			checkEstimates(t, want, readings)

			p := start(t, "time: ts, lateness: 0s", window, "")
			for part := range slices.Chunk(readings, 400) {
				p.Send("in", asJSON(part)...)
				p.Crash()
			}
			p.End()
			sameLines(t, lastRevisions(t, p.Output("")), want)

			var corrections []reading
			for range 30 {
				r := &readings[random.IntN(len(readings))]
				corrections = append(corrections, reading{"a", r.at, random.IntN(2000) - 1000})
			}
			got := lastRevisions(t, runOnFiles(t, "", revised+window, readings, corrections))
			sameLines(t, got, lastRevisions(t, runOnFiles(t, "", revised+window, slices.Concat(readings, corrections))))
		})
	}
}

func TestTiesOfAnEarlierWindowsResultsDoNotGoByArrival(t *testing.T) {
	const steps = "window: {key: k, tumble: 10s, " + count + "}, window: {tumble: 10s, compute: {hot: {fn: top, of: ., by: n, n: 2}}}"
	var answers []string
	for tasks, events := range []string{"a@00:00:01 b@00:00:02 c@00:00:03 z@00:01:00", "c@00:00:03 z@00:01:00 b@00:00:02 a@00:00:01"} {
		p := garnishtest.Parse(t, "inputs: {in: {time: ts, lateness: 0s}}\nsteps: ["+steps+"]", garnishtest.Options{Tasks: 1 + 2*tasks})
		send(p, events)
		p.End()
		answers = append(answers, slices.Min(lastRevisions(t, p.Output(""))))
	}
	if answers[0] != answers[1] || !strings.Contains(answers[0], `[{"k":"a"`) {
		t.Errorf("got %q", answers)
	}
}

func TestApproxDistinctKeepsLittle(t *testing.T) {
	const values = 200_000
	f := newFolder(t)
	var events strings.Builder
	for i := range values {
		fmt.Fprintf(&events, `{"ts":%d,"k":1,"v":%d}`+"\n", 1_700_006_400+i/10, i)
	}
	f.write("in.jsonl", events.String())
	for name, step := range map[string]string{
		"window":   "window: {tumble: 1d, compute: {n: {fn: approx_distinct, of: v}}}",
		"features": "features: {key: k, into: ., ttl: 1d, compute: {n: {fn: approx_distinct, of: v}}}, filter: v % 5000 == 4999",
	} {
		out, _ := f.mustRun("inputs: {in: {file: in.jsonl, time: ts, late_limit: 1m}}\nsteps: ["+step+"]", garnish.Options{StateDir: f.path(name)})
		for _, line := range linesOf(out) {
			got := struct{ V, N float64 }{V: values - 1}
			if err := json.Unmarshal([]byte(line), &got); err != nil || math.Abs(got.N/(got.V+1)-1) > 0.02 {
				t.Errorf("%s gives %s (%v)", name, line, err)
			}
		}
		if size := f.sizeOfState(name); size > 300_000 || out == "" {
			t.Errorf("%s keeps %d bytes, and gives %.100s", name, size, out)
		}
	}
}

// sizeOfState adds up what the steps hold.
func (f folder) sizeOfState(name string) (sizeBytes int) {
	db := must(state.OpenReadOnly(f.path(name)))
	defer db.Close()
	store := must(db.Task(0))
	for _, space := range store.Spaces() {
		for entry := range store.Space(space).Entries(state.KeyedEntry) {
			sizeBytes += len(entry.Key) + len(entry.Piece) + len(entry.Value)
		}
	}
	return sizeBytes
}
