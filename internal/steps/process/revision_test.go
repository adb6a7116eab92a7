package process_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
	"example.com/garnish/step"
)

type totalsSettings struct {
	Size, Every, Gap time.Duration
	Of               string // the field to add up; by default, events are counted
}

// totals emits a sum for each of a key's windows.
var totals = step.Define("totals", func(s *step.Setup, with totalsSettings) error {
	windows, err := step.NewWindows(s, "values", step.Windowing[int64]{
		Size: with.Size, Every: with.Every, Gap: with.Gap,
		Apply: func(c step.Context, w step.Window, values iter.Seq[int64]) error {
			var sum int64
			for value := range values {
				sum += value
			}
			c.Emit(map[string]any{"k": c.Key(), "start": w.Start.Unix(), "n": sum})
			return nil
		},
	})
	s.OnEvent(func(c step.Context, e step.Event) error {
		value := int64(1)
		if with.Of != "" {
			value = e.Int(with.Of)
		}
		windows.Add(c, value)
		e.Drop()
		return nil
	})
	return err
})

type total struct {
	K        string
	Start, N int
	Revision int  `json:"_revision"`
	Deleted  bool `json:"_deleted"`
}

// lastRevisions returns what stands in the end, sorted.
func lastRevisions(tester *garnishtest.Tester) (stand []string) {
	last := map[total]int{}
	for _, r := range garnishtest.Read[total](tester, "") {
		window := total{K: r.K, Start: r.Start}
		last[window] = r.N
		if r.Deleted {
			delete(last, window)
		}
	}
	for window, n := range last {
		stand = append(stand, fmt.Sprint(window.K, " ", window.Start, n))
	}
	return slices.Sorted(slices.Values(stand))
}

// inAndOutOfOrder runs steps over a history that is sorted, and over the same under disorder, pauses and crashes.
func inAndOutOfOrder(t *testing.T, steps string, seed uint64) (ordered, disordered *garnishtest.Tester) {
	random := rand.New(rand.NewPCG(seed, 4))
	history := drawHistory(random, 120, 60, []string{"a", "b"})
	history[30].at += 3600
	run := func(timing string, upsets bool) *garnishtest.Tester {
		text := fmt.Sprintf("inputs: {a: {time: ts%[1]s}, b: {time: ts%[1]s}}\nsteps:\n  - set: {k: 'k ?? ref ?? 0'}\n%s", timing, steps)
		tester := garnishtest.Parse(t, text, garnishtest.Options{Steps: goSteps, Tasks: 2})
		for _, a := range history {
			tester.Send(a.input, a.json())
			switch upset := random.IntN(40); {
			case !upsets:
			case upset == 0:
				tester.Crash()
			case upset == 1:
				tester.Advance(10 * time.Minute)
			case upset < 15:
				tester.Advance(time.Second)
			}
		}
		tester.End()
		return tester
	}
	disordered = run("", true)
	slices.SortStableFunc(history, func(a, b arrival) int { return a.at - b.at })
	return run(", lateness: 10h", false), disordered
}

func TestTheLastRevisionsOfGoWindowsAreThoseOfSortedEvents(t *testing.T) {
	process := func(settings string) string { return "  - process: {use: totals, " + settings + "}\n" }
	for name, steps := range map[string]string{
		"tumbling":                process("key: k, with: {size: 20s}, ttl: 5s"),
		"sliding, per key":        process("key: k, with: {size: 20s, every: 10s}, watermark: per_key"),
		"sessions":                process("key: k, with: {gap: 10s}"),
		"windows of sessions":     process("key: k, with: {gap: 10s}") + process("with: {size: 1m, every: 30s, of: n}"),
		"sessions of sessions":    process("key: k, with: {gap: 10s}") + "  - {name: second, process: {use: totals, key: k, with: {gap: 25s, of: n}}}\n",
		"after an early window":   "  - window: {key: k, tumble: 20s, early: 1s, compute: {n: {fn: count}}}\n" + process("with: {size: 1m, of: n}"),
		"after dedupe of windows": process("key: k, with: {size: 20s}") + "  - dedupe: {key: [k, start], within: 1h}\n" + process("with: {size: 1m, of: n}"),
		"after pair": "  - pair: {left: {input: a, key: k}, right: {input: b, key: k}, within: 8s, kind: full}\n" +
			"  - process: {use: stamp}\n" + process("with: {size: 1m}"),
	} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				ordered, disordered := inAndOutOfOrder(t, steps, seed)
				if got, want := lastRevisions(disordered), lastRevisions(ordered); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("got  %q\nwant %q", got, want)
				}
			})
		}
	}
}

func TestRevisedWindowsPairAsTheyStandInTheEnd(t *testing.T) {
	const windows = "  - set: {side: _input}\n  - window: {key: [k, side], session: 10s, compute: {n: {fn: count}}}\n  - remove: _revision\n"
	for _, reach := range []string{"within: 15s", "tumble: 30s", "ttl: 5h"} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(reach, "/", seed), func(t *testing.T) {
				steps := windows + "  - pair: {left: {input: a, key: k}, right: {input: b, key: k}, kind: full, " + reach + "}"
				ordered, disordered := inAndOutOfOrder(t, steps, seed)
				compare(t, disordered.Output(""), ordered.Output(""))
			})
		}
	}
}

func TestOnlyTheRevisionOfAResultThatPassedPasses(t *testing.T) {
	tester := garnishtest.Parse(t, `inputs: {in: {time: ts, time_format: unix}}
steps:
  - process: {key: k, use: totals, with: {size: 10s}}
  - dedupe: {key: start}`, garnishtest.Options{Steps: goSteps, Tasks: 1})
	tester.Send("in", `{"k":"a","ts":1}`, `{"k":"b","ts":1}`, `{"k":"c","ts":50}`, `{"k":"b","ts":2}`, `{"k":"a","ts":2}`)
	tester.Advance(time.Second)
	want := []string{`{"k":"a","n":1,"start":0}`, `{"k":"a","n":2,"start":0,"_revision":1}`}
	if got := tester.Output(""); !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
