package task_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

const withErrorOutput = "on_error: bad\noutputs: {good: {file: good.jsonl}, bad: {file: bad.jsonl}}"

// counter is a step that counts events in state, and then fails those whose
// field x is "bad" or "fatal".
type counter struct{ ctx *operator.Context }

func (*counter) Reshape(*scope.Scope) error         { return nil }
func (*counter) UsesEventTime() bool                { return true }
func (*counter) Advance(*event.Batch) (bool, error) { return false, nil }

func (*counter) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		e.Fate = event.Held
	}
}

func (c *counter) Open(ctx *operator.Context) (operator.Instance, error) {
	c.ctx = ctx
	return c, nil
}

func (c *counter) count() int {
	count, _ := strconv.Atoi(string(c.ctx.Space.Get(nil, nil)))
	return count
}

func (c *counter) Process(e *event.Event) {
	c.ctx.Space.Set(nil, nil, []byte(strconv.Itoa(c.count()+1)))
	switch string(event.Member(e.JSON(), "x")) {
	case `"bad"`:
		e.Fail(errors.New("bad"))
	case `"fatal"`:
		e.Fail(&event.FatalError{Err: errors.New("fatal")})
	}
}

func TestFailures(t *testing.T) {
	const good, last = `{"n":1,"ts":0,"x":[0]}`, `{"n":3,"ts":0,"x":[0]}`
	for _, c := range []struct {
		name, top, record, want, err string
		line                         int64
		count                        int // -1 if the task cannot commit
	}{
		{"none", "", `{"n":2,"ts":0,"x":[0,0]}`, "1 2 2 3", "", 3, 4},
		{"unreadable", "", `{`, "1", "in.jsonl:2: ", 1, 1},
		{"one fork", "", `{"n":2,"ts":0,"x":[0,"bad",0]}`, "1", "in.jsonl:2: extra: bad (set on_error", 1, 1},
		{"unreadable, on_error", withErrorOutput, `{`, "1 3 read", "", 3, 2},
		{"one fork, on_error", withErrorOutput, `{"n":2,"ts":0,"x":[0,"bad",0]}`, "1 2 2 3 extra", "", 3, 4},
		{"fatal, on_error", withErrorOutput, `{"n":2,"ts":0,"x":["fatal"]}`, "1", "extra: fatal", 1, 1},
		{"fatal after a fork, on_error", withErrorOutput, `{"n":2,"ts":0,"x":[0,"fatal"]}`, "1", "extra: fatal", 1, -1},
	} {
		t.Run(c.name, func(t *testing.T) {
			extra := new(counter)
			r := newRig(t, setup{steps: "explode: x", top: c.top, extra: extra})
			lines, err := r.try(good, c.record, last)
			r.expect(lines, c.want)
			if c.err == "" {
				r.check(err)
			} else {
				r.expectError(err, c.err)
			}
			r.task.Flush()
			count := -1
			if r.store.Commit(true) == nil {
				count = extra.count()
			}
			if line := r.task.Positions()[0].Line; line != c.line || count != c.count {
				t.Errorf("at line %d with a count of %d, want %d and %d", line, count, c.line, c.count)
			}
		})
	}
}

func TestStatelessChainPausesAndStops(t *testing.T) {
	r := newRig(t, setup{finite: true, steps: "{join: {table: t, key: k, wait: 1h, on_miss: fail}, when: n > 0}"})
	r.put(`{"id":"a","v":"A","pad":"` + strings.Repeat("x", 3<<20) + `"}`)
	r.prepare(ev(0, "b", 0), ev(1, "a", 0), ev(2, "a", 0), ev(3, "a", 0), ev(4, "b", 0), ev(5, "a", 0))
	lines, more, err := r.advance()
	r.expect(lines, "0 1:A")
	if !more || err != nil {
		t.Fatalf("got %t, %v; want a pause", more, err)
	}
	for more {
		var next []string
		next, more, err = r.advance()
		lines = append(lines, next...)
	}
	r.expect(lines, "0 1:A 2:A 3:A")
	r.expectError(err, "in.jsonl:5: step 1")
	if r.task.Counts().Records != 4 {
		t.Errorf("got %+v", r.task.Counts())
	}
}

func (c *counter) expectWatermark(t *testing.T, millis int64) {
	t.Helper()
	if got := c.ctx.Watermark; got != event.Time(millis*1e6) {
		t.Fatalf("the watermark is %d, want %d ms", got, millis)
	}
}

func TestF19FarFutureTimeMovesNoWatermark(t *testing.T) {
	extra := new(counter)
	r := newRig(t, setup{input: "lateness: 1s", extra: extra})
	r.feed(ev(1, "a", 5000), ev(2, "a", time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()), ev(3, "a", 6000))
	extra.expectWatermark(t, 5000)
	if !strings.Contains(r.log.String(), "in.jsonl:2: the time 2099") {
		t.Errorf("the log has %q", r.log.String())
	}
	r.commit(true)
	r.crash(nil)
	r.feed(ev(4, "a", 0))
	extra.expectWatermark(t, 5000)
}

func TestF10OnlyACaughtUpPartitionIsIdle(t *testing.T) {
	extra := new(counter)
	r := newRig(t, setup{input: "idle: 10s, lateness: 0s", partitions: 2, extra: extra})
	r.feed(ev(1, "a", 1000))
	r.partition = 1
	r.feed(ev(2, "a", 9000))
	r.pass(time.Minute)
	r.feed(ev(3, "a", 9500))
	extra.expectWatermark(t, 1000)
	r.status[0], r.status[1] = task.CaughtUp, task.CaughtUp
	r.feed()
	extra.expectWatermark(t, 9500)
	r.pass(time.Minute)
	r.feed()
	extra.expectWatermark(t, 69500)
}

func TestParkedEventHoldsTheWatermarkBack(t *testing.T) {
	extra := new(counter)
	s := waitFor("1h")
	s.input = "lateness: 0s"
	s.extra = extra
	r := newRig(t, s)
	r.feed(ev(1, "a", 1000), ev(2, "b", 2000), `{"ts":9000}`)
	extra.expectWatermark(t, 1000)
	r.put(`{"id":"a"}`)
	r.feed()
	extra.expectWatermark(t, 2000)
	r.put(`{"id":"b"}`)
	r.feed()
	extra.expectWatermark(t, 9000)
}
