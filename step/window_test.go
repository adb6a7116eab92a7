package step_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
	"example.com/garnish/step"
)

type windowResult struct {
	Start    int64
	Values   []int64
	Revision int  `json:"_revision,omitempty"`
	Deleted  bool `json:"_deleted,omitempty"`
	Number   int  // of the key's results so far, which outlives every window
}

// windowed runs events, whose time in seconds is also their value, through windows.
func windowed(t *testing.T, how step.Windowing[int64], seconds ...int) string {
	definition := step.Define("windowed", func(s *step.Setup, _ struct{}) error {
		numbers := step.NewReduced(s, "results", func(a, b int) int { return a + b })
		how.Apply = func(c step.Context, w step.Window, values iter.Seq[int64]) error {
			all := slices.Collect(values)
			if len(all) != w.Len || c.Time().Before(w.Start) || !c.Time().Before(w.End) {
				return fmt.Errorf("%v at %v has %v", w, c.Time(), all)
			}
			c.Emit(windowResult{Start: w.Start.Unix(), Values: all, Number: numbers.Add(c, 1)})
			return nil
		}
		windows, err := step.NewWindows(s, "w", how)
		s.OnEvent(func(c step.Context, e step.Event) error {
			windows.Add(c, e.Int("ts"))
			e.Drop()
			return nil
		})
		return err
	})
	p := garnishtest.Parse(t, "inputs: {in: {time: ts, time_format: unix, lateness: 10s}}\nsteps: [process: {key: k, use: windowed, ttl: 2d}]",
		garnishtest.Options{Steps: []step.Definition{definition}})
	for i, at := range seconds {
		p.Send("in", fmt.Sprintf(`{"k":"a","ts":%d}`, at))
		if i%3 == 1 {
			p.Crash()
		}
	}
	p.Advance(time.Second)
	p.Send("in", fmt.Sprintf(`{"ts":%d}`, day+100))
	var texts []string
	number := 0
	for _, r := range garnishtest.Read[windowResult](p, "") {
		text := fmt.Sprint(r.Start, r.Values)
		switch {
		case r.Values == nil:
			continue
		case r.Deleted:
			texts = append(texts, text+" deleted")
			continue
		case r.Revision > 0:
			text += fmt.Sprint(" revision ", r.Revision)
		}
		texts = append(texts, text)
		number++
		if r.Number != number {
			t.Errorf("result %d has the number %d", number, r.Number)
		}
	}
	if state := p.State("process", "a"); strings.Contains(state, `"w `) {
		t.Errorf("the key still has %s", state)
	}
	return strings.Join(texts, ", ")
}

func TestWindowsOfValues(t *testing.T) {
	const s = time.Second
	everySecondValue := func(_ step.Context, w step.Window, _ int64) step.Action {
		if w.Len == 2 {
			return step.Fire | step.Purge
		}
		return step.Continue
	}
	for name, test := range map[string]struct {
		how  step.Windowing[int64]
		want string
	}{
		"tumbling":            {step.Windowing[int64]{Size: 10 * s}, "0 [1 3 6], 10 [12], 0 [1 2 3 6] revision 1, 40 [40]"},
		"sliding":             {step.Windowing[int64]{Size: 10 * s, Every: 5 * s}, "-5 [1 3], 0 [1 3 6], 5 [6 12], 10 [12], -5 [1 2 3] revision 1, 0 [1 2 3 6] revision 1, 35 [40], 40 [40]"},
		"sessions":            {step.Windowing[int64]{Gap: 4 * s}, "1 [1 3 6], 12 [12], 1 [1 2 3 6] revision 1, 40 [40]"},
		"triggered":           {step.Windowing[int64]{Size: 10 * s, Trigger: everySecondValue}, "0 [1 6], 0 [3], 10 [12], 0 [2 3] revision 1, 40 [40]"},
		"triggered, overlaps": {step.Windowing[int64]{Size: 10 * s, Every: 5 * s, Trigger: everySecondValue}, "0 [1 6], -5 [1 3], 5 [6 12], 0 [3], 10 [12], -5 [2], 0 [2 3] revision 1, 35 [40], 40 [40]"},
	} {
		if got := windowed(t, test.how, 1, 6, 3, 12, 40, 2); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestALateValueMergesSessions(t *testing.T) {
	got := windowed(t, step.Windowing[int64]{Gap: 4 * time.Second}, 1, 7, 40, 4)
	if want := "1 [1], 7 [7], 7 [7] deleted, 1 [1 4 7] revision 1, 40 [40]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAValuePastTheLimitIsRefusedUnlessItsEventIsRouted(t *testing.T) {
	tester := start(t, "", "on_error: bad\noutputs: {out: {}, bad: {}, old: {}}", func(s *step.Setup) {
		old := s.Output("old")
		windows, _ := step.NewWindows(s, "w", step.Windowing[int64]{Size: time.Minute, Apply: func(step.Context, step.Window, iter.Seq[int64]) error { return nil }})
		s.OnEvent(func(c step.Context, e step.Event) error {
			e.Drop()
			if !windows.Add(c, 1) && c.Key() == "routed" {
				e.Route(old)
			}
			return nil
		})
	})
	send(tester, "a", day+70, 60, 59)
	expectFailures(t, tester, "late_limit")
	send(tester, "routed", 59)
	expect(t, tester.Output("old"), `{"k":"routed","ts":59}`)
	expectFailures(t, tester)
}

func TestATimerOfTheStepsOwnActsOnAWindow(t *testing.T) {
	tester := start(t, "", "", func(s *step.Setup) {
		windows, err := step.NewWindows(s, "w", step.Windowing[int64]{Size: time.Minute, Apply: func(c step.Context, _ step.Window, values iter.Seq[int64]) error {
			c.Emit(map[string][]int64{"values": slices.Collect(values)})
			return nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		flush := step.NewWallTimer(s, "flush", func(c step.Context, at time.Time) error {
			windows.Act(c, at, step.Fire|step.Purge)
			return nil
		})
		s.OnEvent(func(c step.Context, e step.Event) error {
			windows.Add(c, e.Int("ts"))
			flush.Set(c, c.Now().Add(time.Second), c.Time())
			e.Drop()
			return nil
		})
	})
	send(tester, "a", 1, 2)
	tester.Advance(time.Second)
	expect(t, tester.Output(""), `{"values":[1,2]}`)
	send(tester, "a", 3)
	tester.End()
	expect(t, tester.Output(""), `{"values":[3]}`)
}
