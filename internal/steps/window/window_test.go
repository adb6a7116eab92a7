package window_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

const count = "compute: {n: {fn: count}}"

func start(t *testing.T, input, steps, rest string) *garnishtest.Tester {
	return garnishtest.Parse(t, fmt.Sprintf("inputs: {in: {%s}}\nsteps: [%s]\n%s", input, steps, rest), garnishtest.Options{})
}

// send writes an event for each "key@time", where the time is on one day.
func send(p *garnishtest.Tester, events string) {
	for text := range strings.FieldsSeq(events) {
		key, at, _ := strings.Cut(text, "@")
		p.Send("in", fmt.Sprintf(`{"k":%q,"ts":"2024-01-01T%sZ"}`, key, at))
	}
}

// expect compares an output, in any order, with results written as "key@start=n", and "?" if not final.
func expect(t *testing.T, p *garnishtest.Tester, output, want string) {
	t.Helper()
	var got []string
	for _, r := range garnishtest.Read[struct {
		K     string
		Start time.Time `json:"window_start"`
		N     int
		Final *bool `json:"_final"`
	}](p, output) {
		text := fmt.Sprintf("%s@%s=%d", r.K, r.Start.Format(time.TimeOnly), r.N)
		if r.Final != nil && !*r.Final {
			text += "?"
		}
		got = append(got, text)
	}
	sameLines(t, got, strings.Fields(want))
}

func TestEarlyResultsComeByEitherClock(t *testing.T) {
	for kind, starts := range map[string][]string{
		"tumble: 1h": {"10:00:00"}, "session: 1h": {"10:00:00"}, "count: 9": {"10:00:00"}, "slide: {size: 1h, every: 30m}": {"09:30:00", "10:00:00"},
	} {
		t.Run(kind, func(t *testing.T) {
			results := func(n string) string { return "a@" + strings.Join(starts, n+" a@") + n }
			p := start(t, "time: ts, lateness: 0s, idle: 1h", "window: {key: k, early: 10s, "+kind+", "+count+"}", "")
			send(p, "a@10:00:00 a@10:00:01")
			p.Advance(9 * time.Second)
			expect(t, p, "", "")
			p.Crash()
			p.Advance(time.Second)
			expect(t, p, "", results("=2?"))
			p.Advance(time.Minute)
			expect(t, p, "", "") // nothing has changed
			send(p, "a@10:00:02 a@10:00:12")
			expect(t, p, "", results("=4?"))
			p.End()
			expect(t, p, "", results("=4"))
		})
	}
}

func TestALaterWindowCountsEachFinalResultOnce(t *testing.T) {
	p := start(t, "time: ts, lateness: 0s, idle: 1h", `window: {key: k, tumble: 1m, early: 1s, allow_late: 5m, `+count+`}, copy: minutes,
  window: {key: k, tumble: 1h, late: late, compute: {n: {fn: sum, of: n}}}`, "outputs: {minutes: {}, hours: {}, late: {}}")
	send(p, "a@10:59:00 a@10:59:30 b@11:00:00 a@10:59:40")
	expect(t, p, "minutes", "a@10:59:00=2? a@10:59:00=2? a@10:59:00=3?")
	p.Crash()
	send(p, "b@11:04:00")
	expect(t, p, "hours", "")
	send(p, "b@11:05:00")
	expect(t, p, "hours", "a@10:00:00=3")
	expect(t, p, "late", "")
}

func TestEventsWithNoTimeGoByTheWallClock(t *testing.T) {
	p := start(t, "", "window: {tumble: 1m, "+count+"}, set: {_time: window_start}", "")
	p.Send("in", "{}", "{}")
	p.Advance(59 * time.Second)
	p.Send("in", "{}")
	expect(t, p, "", "")
	p.Advance(time.Second)
	expect(t, p, "", "@00:00:00=3")
}

func TestTimeThatAStepSetsMovesTheWatermark(t *testing.T) {
	p := start(t, "lateness: 0s", "explode: times, set: {_time: times}, window: {tumble: 1m, "+count+"}", "")
	p.Send("in", `{"times":["2024-01-01T10:00:00Z","2024-01-01T10:00:30Z","2024-01-01T10:01:00Z"]}`)
	expect(t, p, "", "@10:00:00=2")
}

func TestTheSlowestPartitionHoldsWindowsOpenUntilItIsIdle(t *testing.T) {
	p := garnishtest.Parse(t, "inputs: {in: {time: ts, lateness: 0s, idle: 10s}}\nsteps: [window: {tumble: 1m, "+count+"}]", garnishtest.Options{Partitions: 2})
	sendTo := func(partition int, at string) {
		p.SendMessages("in", partition, garnishtest.Message{Value: `{"ts":"2024-01-01T` + at + `Z"}`})
	}
	sendTo(0, "10:00:00")
	sendTo(0, "10:05:00")
	sendTo(0, "10:00:10") // late in its own partition
	sendTo(1, "10:00:20")
	p.Advance(9 * time.Second)
	sendTo(0, "10:05:01")
	expect(t, p, "", "")
	p.Advance(2 * time.Second)
	expect(t, p, "", "@10:00:00=3")
}

func TestASlowKeyLosesNothingUnderPerKey(t *testing.T) {
	p := start(t, "time: ts, lateness: 0s", "window: {key: k, tumble: 1m, watermark: per_key, ttl: 1s, "+count+"}", "")
	send(p, "fast@12:00:00 slow@10:00:00 fast@12:01:00 slow@10:00:50")
	expect(t, p, "", "fast@12:00:00=1")
	p.Advance(31 * time.Second)
	expect(t, p, "", "slow@10:00:00=2")
}

const minutesThenHours = "window: {key: k, tumble: 1m, watermark: per_key, " + count + "}, " +
	"window: {key: k, tumble: 1h, watermark: per_key, compute: {n: {fn: sum, of: n}}}"

func TestAKeysHourWaitsForItsLastMinute(t *testing.T) {
	p := start(t, "time: ts", minutesThenHours, "")
	send(p, "a@10:58:00 a@10:59:00")
	for second := range 120 {
		if p.Advance(time.Second); second == 55 {
			send(p, "a@10:59:56") // the minute now closes once the key is idle
		}
	}
	p.End()
	expect(t, p, "", "a@10:00:00=3")
}

func TestALeapOfTheWallClockClosesMinutesBeforeHours(t *testing.T) {
	p := garnishtest.Parse(t, "inputs: {in: {time: ts}}\nsteps: ["+minutesThenHours+"]", garnishtest.Options{Tasks: 1})
	send(p, "a@10:58:00 b@10:58:00 a@10:59:00 b@10:59:00")
	p.Advance(1000 * time.Hour) // so long that each tick of it is a leap
	p.End()
	expect(t, p, "", "a@10:00:00=2 b@10:00:00=2")
}

func TestWaitingMakesNoEventLate(t *testing.T) {
	for _, watermark := range []string{"shared", "per_key"} {
		p := start(t, "time: ts, lateness: 0s, idle: 1h", "join: {table: t, key: row, wait: 1h}, window: {key: k, tumble: 1m, watermark: "+watermark+", "+count+"}", "tables: {t: {key: id}}")
		p.Put("t", `{"id":1}`)
		p.Send("in", `{"k":"a","row":2,"ts":"2024-01-01T10:00:00Z"}`)
		send(p, "a@10:00:30 a@10:05:00")
		p.Crash()
		expect(t, p, "", "")
		p.Put("t", `{"id":2}`)
		expect(t, p, "", "a@10:00:00=2")
	}
}

func TestTTLClosesACountWindow(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, count: 3, ttl: 1m, "+count+"}", "")
	send(p, "a@10:00:00 b@10:00:10 a@10:00:20 a@10:01:30")
	expect(t, p, "", "a@10:00:00=2 b@10:00:10=1")
}

func TestStateShowsOpenWindows(t *testing.T) {
	for kind, want := range map[string]string{
		"tumble: 1m":                   `{"windows":[{"window_start":"2024-01-01T10:00:00Z","window_end":"2024-01-01T10:01:00Z","n":2}]}`,
		"session: 1m":                  `{"windows":[{"window_start":"2024-01-01T10:00:00Z","window_end":"2024-01-01T10:01:10Z","n":2}]}`,
		"count: 3":                     `{"windows":[{"window_start":"2024-01-01T10:00:00Z","window_end":"2024-01-01T10:00:10.001Z","n":2}]}`,
		"slide: {size: 1h, every: 1m}": `{"panes":[{"window_start":"2024-01-01T10:00:00Z","window_end":"2024-01-01T10:01:00Z","n":2}]}`,
	} {
		p := start(t, "time: ts", "window: {key: k, "+kind+", "+count+"}", "")
		send(p, "a@10:00:00 a@10:00:10")
		if got := p.State("window", "a"); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestAFewSecondsOfDisorderEmitEachWindowOnce(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, tumble: 10s, "+count+"}", "")
	send(p, "a@10:00:08 a@10:00:12 a@10:00:09 a@10:00:21 a@10:00:18 a@10:00:30")
	expect(t, p, "", "a@10:00:00=2 a@10:00:10=2")
}

func TestABacklogAfterAPauseCounts(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, tumble: 10s, "+count+"}", "")
	send(p, "a@10:00:00")
	p.Advance(time.Minute)
	expect(t, p, "", "a@10:00:00=1")
	p.Send("in", `{"k":"a","ts":"2024-01-01T10:00:01Z"}`, `{"k":"a","ts":"2024-01-01T10:00:11Z"}`)
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:00:00","10:00:10","n":2,"_revision":1}`, `{"k":"a","10:00:10","10:00:20","n":1}`)
}

// expectText compares the default output, in order, with results whose bounds are bare times of day.
func expectText(t *testing.T, p *garnishtest.Tester, want ...string) {
	t.Helper()
	short := strings.NewReplacer(`"window_start":`, "", `"window_end":`, "", "2024-01-01T", "", `Z"`, `"`)
	got := short.Replace(strings.Join(p.Output(""), "\n"))
	if got != strings.Join(want, "\n") {
		t.Fatalf("got\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestASessionThatLosesItsStartIsDeleted(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, session: 1m, "+count+"}", "")
	send(p, "a@10:00:00 a@10:01:30 b@11:00:00")
	expectText(t, p, `{"k":"a","10:00:00","10:01:00","n":1}`, `{"k":"a","10:01:30","10:02:30","n":1}`)
	send(p, "a@10:00:45")
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:01:30","10:02:30","n":1,"_deleted":true}`, `{"k":"a","10:00:00","10:02:30","n":3,"_revision":1}`)
	send(p, "a@09:59:30")
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:00:00","10:02:30","n":3,"_revision":1,"_deleted":true}`, `{"k":"a","09:59:30","10:02:30","n":4}`)
}

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	for _, kind := range []string{"tumble: 1m", "session: 1m", "slide: {size: 2h, every: 1h}", "tumble: 1m, watermark: per_key"} {
		steps := "window: {key: k, " + kind + ", " + count + "}"
		p := start(t, "time: ts, late_limit: 1h", steps, "")
		send(p, "a@10:00:00 a@12:30:00")
		err := p.TrySend("in", `{"k":"a","ts":"2024-01-01T10:00:01Z"}`)
		if err == nil || !strings.Contains(err.Error(), "late_limit") {
			t.Errorf("%s: got %v", kind, err)
		}
		p = start(t, "time: ts, late_limit: 1h, late: old", steps, "outputs: {out: {}, old: {}}")
		send(p, "a@10:00:00 a@12:30:00 a@10:00:01")
		if old := p.Output("old"); len(old) != 1 {
			t.Errorf("%s: the late output has %q", kind, old)
		}
	}
}

func TestAWindowThatAllowsNoLatenessDropsLateEvents(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, tumble: 1m, allow_late: 0s, "+count+"}", "")
	send(p, "a@10:00:00 a@10:05:00 a@10:00:01")
	p.End()
	expect(t, p, "", "a@10:00:00=1 a@10:05:00=1")
}

func TestSilenceAndWrongClocksSplitNoCountWindow(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, count: 3, ttl: 1m, "+count+"}, filter: k == 'a'", "")
	send(p, "a@10:00:00")
	p.Advance(5 * time.Minute)
	expectText(t, p, `{"k":"a","10:00:00","10:00:00.001","n":1}`)
	send(p, "b@11:00:00 a@10:00:10 a@10:00:20")
	p.End()
	sameLines(t, lastRevisions(t, append([]string{`{"k":"a","window_start":"2024-01-01T10:00:00Z","window_end":""}`}, p.Output("")...)),
		[]string{`{"k":"a","window_start":"2024-01-01T10:00:00Z","window_end":"2024-01-01T10:00:20.001Z","n":3}`})
}

func TestARevisionKeepsItsPlaceInACountWindow(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, tumble: 1m, "+count+"}, filter: n < 3, window: {key: k, count: 2, compute: {n: {fn: list, of: n}}}", "")
	send(p, "a@10:00:00 a@10:01:00 a@10:02:00 b@10:10:00")
	expectText(t, p, `{"k":"a","10:00:59.999999999","10:02:00.000999999","n":[1,1]}`)
	send(p, "a@10:01:30")
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:00:59.999999999","10:02:00.000999999","n":[1,2],"_revision":1}`)
	send(p, "a@10:01:40")
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:00:59.999999999","10:01:00.000999999","n":[1],"_revision":2}`)
}

func TestAWindowThatLosesAllItsEventsIsDeleted(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, tumble: 1m, "+count+"}, filter: n == 1, window: {key: k, tumble: 1h, "+count+"}", "")
	send(p, "a@10:00:00 b@12:00:00")
	expectText(t, p, `{"k":"a","10:00:00","11:00:00","n":1}`)
	send(p, "a@10:00:01")
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:00:00","11:00:00","n":1,"_deleted":true}`)
}

func TestARevisionReplacesAResultThatWasJoinedToAnOlderRow(t *testing.T) {
	p := start(t, "time: ts", "window: {key: k, tumble: 1m, "+count+"}, join: {table: rates, key: k}, set: {v: n * rates.rate}, "+
		"window: {key: k, tumble: 1h, compute: {total: {fn: sum, of: v}}}", "tables: {rates: {key: k}}")
	p.Put("rates", `{"k":"a","rate":10}`, `{"k":"b","rate":1}`)
	send(p, "a@10:00:00 b@12:00:00")
	expectText(t, p, `{"k":"a","10:00:00","11:00:00","total":10}`)
	p.Put("rates", `{"k":"a","rate":100}`)
	send(p, "a@10:00:01")
	p.Advance(time.Second)
	expectText(t, p, `{"k":"a","10:00:00","11:00:00","total":200,"_revision":1}`)
}

func TestResultsKeepTheirInput(t *testing.T) {
	p := garnishtest.Parse(t, "inputs: {a: {time: ts}, b: {time: ts}}\nsteps: [window: {key: k, tumble: 1m, "+count+"}, set: {from: _input}]", garnishtest.Options{Tasks: 1})
	p.Send("a", `{"k":1,"ts":"2024-01-01T10:00:00Z"}`)
	p.Send("b", `{"k":2,"ts":"2024-01-01T10:00:00Z"}`)
	p.End()
	expectText(t, p, `{"k":1,"10:00:00","10:01:00","n":1,"from":"a"}`, `{"k":2,"10:00:00","10:01:00","n":1,"from":"b"}`)
}

func TestStateShowsClosedWindows(t *testing.T) {
	const want = `{"windows":[{"window_start":"2024-01-01T10:00:00Z","window_end":"2024-01-01T10:01:00Z","n":1,"_emitted":true},` +
		`{"window_start":"2024-01-01T10:05:00Z","window_end":"2024-01-01T10:06:00Z","n":1}]}`
	for _, kind := range []string{"tumble: 1m", "session: 1m"} {
		p := start(t, "time: ts", "window: {key: k, "+kind+", "+count+"}", "")
		send(p, "b@09:00:00 a@10:00:00 a@10:05:00")
		if got := p.State("window", "a"); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}
