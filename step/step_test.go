package step_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
	"example.com/garnish/step"
)

// start runs a step as "it". Events have the key k and the time ts, in seconds.
func start(t *testing.T, settings, more string, setup func(s *step.Setup)) *garnishtest.Tester {
	definition := step.Define("it", func(s *step.Setup, _ struct{}) error { setup(s); return nil })
	text := fmt.Sprintf("inputs: {in: {time: ts, time_format: unix, lateness: 0s}}\nsteps: [{name: it, process: {key: k, use: it, %s}}]\n%s", settings, more)
	return garnishtest.Parse(t, text, garnishtest.Options{Tasks: 1, Steps: []step.Definition{definition}})
}

func send(tester *garnishtest.Tester, key string, seconds ...int) {
	for _, at := range seconds {
		tester.Send("in", fmt.Sprintf(`{"k":%q,"ts":%d}`, key, at))
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func expectStateOfA(t *testing.T, tester *garnishtest.Tester, want string) {
	t.Helper()
	expect(t, []string{tester.State("it", "a")}, want)
}

func expectFailures(t *testing.T, tester *garnishtest.Tester, want ...string) {
	t.Helper()
	got := garnishtest.Read[struct{ Error string }](tester, "bad")
	if !slices.EqualFunc(got, want, func(got struct{ Error string }, want string) bool { return strings.Contains(got.Error, want) }) {
		t.Errorf("got the failures %q, want %q", got, want)
	}
}

const day = 24 * 60 * 60 // in seconds, and the default late_limit

const withErrors = "on_error: bad\noutputs: {out: {}, bad: {}}\n"

func TestEventsAreReadEditedAndEmitted(t *testing.T) {
	tester := start(t, "", "outputs: {out: {}, side: {}}", func(s *step.Setup) {
		side := s.Output("side")
		s.OnEvent(func(c step.Context, e step.Event) error {
			var whole struct{ X float64 }
			err := e.Decode(&whole)
			c.Emit(e).Route(side)
			read := fmt.Sprint(c.KeyParts(), e.Input(), e.Has("a.n"), e.Has("none"), e.Int("a.n"), e.Float("x"), whole, step.Field[[]int](e, "list"))
			c.Emit(map[string]string{"read": read, "key": c.Key(), "text": e.Text("a.s")})
			e.Set("a.new", []string{"<b>"})
			e.Remove("list")
			return err
		})
	})
	original := `{"k":42.0,"ts":1,"a":{"n":3.0,"s":"\u00e9"},"x":1.50,"list":[1,2]}`
	tester.Send("in", original, `{"ts":2}`)
	expect(t, tester.Output("side"), original)
	expect(t, tester.Output(""),
		`{"k":42.0,"ts":1,"a":{"n":3.0,"s":"\u00e9","new":["<b>"]},"x":1.50}`,
		`{"key":"42","read":"[42]intrue false 3 1.5 {1.5} [1 2]","text":"é"}`,
		`{"ts":2}`)
}

func TestAFailureLeavesNoTrace(t *testing.T) {
	faults := map[string]step.Handler{
		"refused":                      func(step.Context, step.Event) error { return errors.New("refused") },
		"panic at ":                    func(step.Context, step.Event) error { panic("oh") },
		`k is "a", not a whole number`: func(_ step.Context, e step.Event) error { e.Int("k"); return nil },
		"cannot be read as float64":    func(_ step.Context, e step.Event) error { e.Float("k"); return nil },
		"must be an object":            func(c step.Context, _ step.Event) error { c.Emit(1); return nil },
		"x: invalid character":         func(_ step.Context, e step.Event) error { e.Set("x", json.RawMessage("{]")); return nil },
		"cannot set k.x":               func(_ step.Context, e step.Event) error { e.Set("k.x", 1); return nil },
		"Setup.Output":                 func(_ step.Context, e step.Event) error { e.Route(step.Output{}); return nil },
	}
	tester := start(t, "", withErrors, func(s *step.Setup) {
		seen := step.NewList[int](s, "seen")
		timer := step.NewTimer(s, "timer", func(c step.Context, _ struct{}) error { c.Emit(struct{}{}); return nil })
		s.OnEvent(func(c step.Context, e step.Event) error {
			seen.Append(c, 1)
			timer.Set(c, c.Time(), struct{}{})
			c.Emit(e)
			return faults[e.Text("fault")](c, e)
		})
	})
	for fault := range faults {
		tester.Send("in", fmt.Sprintf(`{"k":"a","ts":1,"fault":%q}`, fault))
		expectFailures(t, tester, fault)
	}
	expectStateOfA(t, tester, "")
	tester.End()
	expect(t, tester.Output("out"))
}

func TestAFailedTimerIsABadEvent(t *testing.T) {
	broken := true
	setup := func(s *step.Setup) {
		fired := step.NewValue[bool](s, "fired")
		timer := step.NewTimer(s, "close", func(c step.Context, _ struct{}) error {
			fired.Set(c, true)
			c.Emit(struct{}{})
			if broken {
				return errors.New("refused")
			}
			return nil
		})
		s.OnEvent(func(c step.Context, e step.Event) error {
			timer.Set(c, c.Time(), struct{}{})
			e.Drop()
			return nil
		})
	}
	tester := start(t, "", withErrors, setup)
	send(tester, "a", 1)
	tester.Crash()
	expectFailures(t, tester, `timer close of key "a": refused`)
	expectStateOfA(t, tester, "")
	expect(t, tester.Output("out"))

	tester = start(t, "", "", setup)
	if err := tester.TrySend("in", `{"k":"a","ts":1}`); err == nil {
		t.Fatal("without on_error, the run went on")
	}
	broken = false
	tester.Crash()
	expect(t, tester.Output(""), "{}")
}

func TestEveryKindOfStateIsShownAndCleared(t *testing.T) {
	type mean struct{ Sum, N int64 }
	type name string
	tester := start(t, "", "", func(s *step.Setup) {
		last, list := step.NewValue[time.Time](s, "last"), step.NewList[int64](s, "list")
		numbers, texts := step.NewMap[int, bool](s, "numbers"), step.NewMap[name, int](s, "texts")
		most := step.NewReduced(s, "most", func(a, b int64) int64 { return max(a, b) })
		average := step.NewAggregate(s, "mean", func(m mean, n int64) mean { return mean{m.Sum + n, m.N + 1} }, func(m mean) int64 { return m.Sum / m.N })
		all := step.NewReduced(s, "all", func(a, b int) int { return a + b }, step.PerTask())
		s.OnEvent(func(c step.Context, e step.Event) error {
			n := e.Int("ts")
			if e.Drop(); n == 0 {
				result, _ := average.Get(c)
				var from []int
				for k := range numbers.From(c, -8) {
					from = append(from, k)
				}
				c.Emit(map[string]any{"all": all.Add(c, 0), "from": from, "lens": []int{list.Len(c), numbers.Len(c), texts.Len(c)}, "mean": result})
				c.ClearKey()
				return nil
			}
			last.Set(c, c.Time())
			list.Append(c, n)
			numbers.Set(c, int(-n), true)
			texts.Set(c, "", int(n))
			most.Add(c, n)
			average.Add(c, n)
			all.Add(c, 1)
			return nil
		})
	})
	send(tester, "a", 2, 10, 3)
	send(tester, "b", 1)
	tester.Crash()
	expectStateOfA(t, tester, `{"last":"1970-01-01T00:00:03Z","list":[2,10,3],"numbers":{"-10":true,"-3":true,"-2":true},"texts":{"":3},"most":10,"mean":{"Sum":15,"N":3}}`)
	send(tester, "a", 0)
	expect(t, tester.Output(""), `{"all":4,"from":[-3,-2],"lens":[3,3,1],"mean":5}`)
	expectStateOfA(t, tester, "")
}

func TestAKeyHoldsAHundredThousandEntries(t *testing.T) {
	const entries, atOnce = 100_000, 10_000
	tester := start(t, "", "", func(s *step.Setup) {
		squares := step.NewMap[int, int](s, "squares")
		s.OnEvent(func(c step.Context, e step.Event) error {
			for from, i := squares.Len(c), 0; i < atOnce; i++ {
				squares.Set(c, from+i, i*i)
			}
			e.Drop()
			if squares.Len(c) == entries {
				square, _ := squares.Get(c, 7)
				c.Emit(map[string]int{"square": square})
			}
			return nil
		})
	})
	send(tester, "a", make([]int, entries/atOnce)...)
	expect(t, tester.Output(""), `{"square":49}`)
}

func TestAMapIsWalkedInOrderOfItsKeys(t *testing.T) {
	tester := start(t, "", "", func(s *step.Setup) {
		seen := step.NewMap[int64, struct{}](s, "seen")
		s.OnEvent(func(c step.Context, e step.Event) error {
			seen.Set(c, e.Int("ts")-10, struct{}{})
			var keys []int64
			for key := range seen.All(c) {
				keys = append(keys, key)
			}
			e.Set("keys", keys)
			return nil
		})
	})
	send(tester, "a", 20, 5, 12)
	expect(t, tester.Output("")[2:], `{"k":"a","ts":12,"keys":[-5,2,10]}`)
}

func TestStateExpiresAndIsCleanedUp(t *testing.T) {
	tester := start(t, "ttl: 100s", "", func(s *step.Setup) {
		value, list := step.NewValue[int](s, "value", step.TTL(10*time.Second)), step.NewList[int64](s, "list", step.TTL(10*time.Second))
		plain := step.NewValue[bool](s, "plain")
		s.OnEvent(func(c step.Context, e step.Event) error {
			n, _ := value.Get(c)
			value.Set(c, n+1)
			plain.Set(c, true)
			list.Append(c, e.Int("ts"))
			e.Drop()
			if c.Key() == "a" {
				c.Emit(map[string]int{"n": n, "len": list.Len(c)})
			}
			return nil
		})
		s.OnExpiry(func(c step.Context) error {
			_, found := plain.Get(c)
			c.Emit(map[string]any{"expired": c.Key(), "found": found})
			return nil
		})
	})
	send(tester, "a", 0, 9, 10, 20)
	expect(t, tester.Output(""), `{"len":1,"n":0}`, `{"len":2,"n":1}`, `{"len":2,"n":2}`, `{"len":1,"n":0}`)
	send(tester, "b", 30)
	expectStateOfA(t, tester, `{"value":1,"plain":true}`)
	send(tester, "b", 120)
	expect(t, tester.Output(""), `{"expired":"a","found":true}`)

	// A late event finds what it would have found in order, and the key expires again.
	tester.Crash()
	send(tester, "a", 25)
	expect(t, tester.Output(""), `{"len":2,"n":1}`)
	send(tester, "b", 125)
	expect(t, tester.Output(""), `{"expired":"a","found":true,"_revision":1}`)
	send(tester, "b", 124+day)
	expectStateOfA(t, tester, `{"plain":true}`)
	send(tester, "b", 125+day)
	expectStateOfA(t, tester, "")
	if err := tester.TrySend("in", `{"k":"a","ts":124}`); err == nil || !strings.Contains(err.Error(), "late_limit") {
		t.Errorf("an event past the limit gave %v", err)
	}
}

func TestStateThatATimerWritesExpiresToo(t *testing.T) {
	tester := start(t, "ttl: 10s", "", func(s *step.Setup) {
		value := step.NewValue[int](s, "value")
		timer := step.NewTimer(s, "timer", func(c step.Context, n int) error { value.Set(c, n); return nil })
		s.OnEvent(func(c step.Context, _ step.Event) error { timer.Set(c, c.Time().Add(time.Minute), 7); return nil })
	})
	send(tester, "a", 0)
	send(tester, "b", 60)
	expectStateOfA(t, tester, `{"value":7}`)
	send(tester, "b", 70+day)
	expectStateOfA(t, tester, "")
}

func TestWallTimersFireWithoutTrafficAndCanBeDeleted(t *testing.T) {
	tester := start(t, "", "", func(s *step.Setup) {
		timer := step.NewWallTimer(s, "remind", func(c step.Context, kept json.RawMessage) error { c.Emit(kept); return nil })
		s.OnEvent(func(c step.Context, e step.Event) error {
			e.Drop()
			if e.Int("ts") == 2 {
				timer.Delete(c, c.Now().Add(time.Second))
			} else {
				timer.Set(c, c.Now().Add(time.Second), e.JSON())
			}
			return nil
		})
	})
	send(tester, "a", 1)
	send(tester, "b", 1, 2)
	tester.Advance(999 * time.Millisecond)
	tester.Crash()
	expect(t, tester.Output(""))
	tester.Advance(time.Millisecond)
	expect(t, tester.Output(""), `{"k":"a","ts":1}`)
}

func TestATimerThatRepeatsLetsTheRunEnd(t *testing.T) {
	for name, declare := range map[string]func(*step.Setup, string, func(step.Context, int) error) step.Timer[int]{"event": step.NewTimer[int], "wall": step.NewWallTimer[int]} {
		t.Run(name, func(t *testing.T) {
			tester := start(t, "", "", func(s *step.Setup) {
				var tick step.Timer[int]
				tick = declare(s, "tick", func(c step.Context, n int) error {
					c.Emit(map[string]int{"n": n})
					tick.Set(c, c.Now().Add(time.Duration(n+1)*time.Hour), n+1)
					return nil
				})
				s.OnEvent(func(c step.Context, e step.Event) error {
					tick.Set(c, c.Now().Add(time.Hour), 1)
					e.Drop()
					return nil
				})
			})
			send(tester, "a", 1)
			tester.End()
			expect(t, tester.Output(""), `{"n":1}`, `{"n":2}`)
		})
	}
}

func TestKeyedStateNeedsAKey(t *testing.T) {
	tester := start(t, "", withErrors, func(s *step.Setup) {
		value := step.NewValue[int](s, "value")
		s.OnNoKey(func(c step.Context, _ step.Event) error { value.Set(c, 1); return nil })
		s.OnEvent(func(step.Context, step.Event) error { step.NewList[int](s, "afterthought"); return nil })
	})
	tester.Send("in", `{"ts":1}`, `{"ts":1,"k":1}`)
	expectFailures(t, tester, "there is no key here", "declared in setup")
}

func TestAStepThatLetsNoStateGoTakesEventsOfAnyAge(t *testing.T) {
	tester := start(t, "", "", func(s *step.Setup) {
		s.OnEvent(func(step.Context, step.Event) error { return nil })
	})
	send(tester, "a", 9*day, 0)
	expect(t, tester.Output("")[1:], `{"k":"a","ts":0}`)
}

func TestACleanupTimerWaitsForEventTimes(t *testing.T) {
	tester := start(t, "", withErrors, func(s *step.Setup) {
		seen := step.NewValue[bool](s, "seen")
		forget := step.NewCleanupTimer(s, "forget", func(c step.Context, _ struct{}) error { seen.Clear(c); return nil })
		s.OnEvent(func(c step.Context, _ step.Event) error {
			seen.Set(c, true)
			forget.Set(c, c.Time(), struct{}{})
			return nil
		})
	})
	send(tester, "a", 10)
	tester.Advance(100 * time.Hour)
	expectStateOfA(t, tester, `{"seen":true}`)
	send(tester, "b", 10+day)
	expectStateOfA(t, tester, "")
	send(tester, "a", 9)
	expectFailures(t, tester, "late_limit")
}
