package task_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/task/operator"
)

func waitFor(settings string) setup {
	return setup{steps: "join: {table: t, key: k, wait: " + settings + "}"}
}

func TestF5RowOrDeadlineReleasesInSilence(t *testing.T) {
	r := newRig(t, waitFor("2s"))
	r.expect(r.feed(ev(1, "a", 0), ev(2, "b", 0), `{"n":3,"ts":0}`), "3:no_key")
	r.pass(500 * time.Millisecond)
	r.put(`{"id":"a","v":"A"}`)
	r.expect(r.feed(), "1:A")
	r.pass(1499 * time.Millisecond)
	r.expect(r.feed(), "")
	r.pass(time.Millisecond)
	r.expect(r.feed(), "2:unknown_key")
	r.put(`{"id":"b","v":"B"}`)
	r.expect(r.feed(), "")

	var summary report.Summary
	r.task.Links[0].Step.(operator.Reporter).Report(&summary)
	if j := summary.Joins[0]; j.Waited != 2 || j.Hits != 1 || j.Misses != 2 || r.hurries == 0 {
		t.Errorf("got %+v, and %d calls to hurry", j, r.hurries)
	}
}

func TestF6ParkedEventOutlivesACrash(t *testing.T) {
	r := newRig(t, waitFor("2s"))
	r.expect(r.feed(ev(1, "a", 0), ev(2, "b", 0)), "")
	r.commit(true)
	r.put(`{"id":"b","v":"B"}`)
	r.crash(nil)
	r.expect(r.feed(), "2:B")
	r.pass(2 * time.Second)
	r.expect(r.feed(), "1:unknown_key")
	r.commit(true)
	r.crash(nil)
	r.expect(r.feed(), "")
}

func TestF9QuietTableStallsNothing(t *testing.T) {
	r := newRig(t, setup{table: "time: ts, delay: 1m", steps: "join: {table: t, key: k, as_of: true}"})
	noon := start.Std().UnixMilli()
	r.put(fmt.Sprintf(`{"id":"a","v":"A","ts":%d}`, noon-3*3600_000))
	r.expect(r.feed(ev(1, "a", noon), ev(2, "a", noon-2*3600_000), ev(3, "a", 2*noon)), "2:A")
	r.pass(time.Minute)
	r.expect(r.feed(), "1:A 3:A")
}

func TestTableThatIsDownGivesNoMiss(t *testing.T) {
	r := newRig(t, waitFor("2s"))
	r.feed(ev(1, "a", 0))
	r.now = r.now.Add(time.Hour)
	r.expect(r.feed(), "")
	r.put(`{"id":"a","v":"A"}`)
	r.pass(0)
	r.expect(r.feed(), "1:A")
}

func TestExpiredHistoryDoesNotWait(t *testing.T) {
	r := newRig(t, setup{table: "time: ts, retain: 1s", steps: "join: {table: t, key: k, as_of: true, wait: 1h}"})
	r.put(`{"id":"a","v":1,"ts":1000}`, `{"id":"a","v":2,"ts":2000}`, `{"id":"a","v":3,"ts":9000}`)
	r.expect(r.feed(ev(1, "a", 500)), "1:history_expired")
}

func TestFullBufferDropsNothing(t *testing.T) {
	t.Run("wall clock", func(t *testing.T) {
		r := newRig(t, waitFor("{for: 2s, max_bytes: 1B}"))
		r.feed(ev(1, "a", 0), ev(2, "b", 0))
		if !r.task.Full() {
			t.Error("input is not paused")
		}
		r.pass(2 * time.Second)
		r.expect(r.feed(), "1:unknown_key 2:unknown_key")
		if r.task.Full() {
			t.Error("input is still paused")
		}
	})
	t.Run("event clock", func(t *testing.T) {
		s := waitFor("{for: 2s, clock: event, max_bytes: 1B}")
		s.top = withErrorOutput
		r := newRig(t, s)
		_, err := r.try(ev(1, "a", 0), ev(2, "b", 0))
		r.expectError(err, "in.jsonl:2", "raise max_bytes")
		r.commit(true)
		if line, parked := r.task.Positions()[0].Line, r.task.Counts().Parked; line != 1 || parked != 1 {
			t.Errorf("stopped after line %d with %d parked", line, parked)
		}
	})
	t.Run("event clock with only a probe to wait for", func(t *testing.T) {
		r := newRig(t, waitFor("{for: 2s, clock: event, max_bytes: 1B}"))
		r.now = r.now.Add(time.Second)
		r.feed(ev(1, "a", 0), `{"ts":2000}`, ev(2, "b", 2000))
		if !r.task.Full() {
			t.Error("input is not paused")
		}
		r.pass(0)
		r.expect(r.feed(), "1:unknown_key")
	})
}

func TestSettingsMayBeEditedWhileEventsWait(t *testing.T) {
	r := newRig(t, waitFor("{for: 1h, keep_order: k, max_per_key: 5}"))
	r.feed(ev(1, "a", 0), ev(2, "a", 0), ev(3, "b", 0))
	r.commit(true)
	r.setup.steps = "join: {table: t, key: n, wait: 2s}"
	r.crash(nil)
	r.pass(time.Second)
	r.expect(r.feed(ev(4, "a", 0)), "")
	r.put(`{"id":3,"v":"C"}`)
	r.expect(r.feed(), "3:C")
	r.pass(time.Second)
	r.expect(r.feed(), "1:unknown_key 2:unknown_key")
}

func TestLaterJoinReleasesItsOlderEventsFirst(t *testing.T) {
	r := newRig(t, setup{steps: "{join: {table: t, key: k, into: first, wait: 1h}}, {join: {table: t, key: ts, wait: 1h}}"})
	r.put(`{"id":"a"}`)
	r.expect(r.feed(ev(1, "a", 7), ev(2, "b", 7)), "")
	r.put(`{"id":"b"}`, `{"id":7,"v":"X"}`)
	r.expect(r.feed(ev(3, "a", 7)), "1:X 2:X 3:X")
}

func TestMissThatFailsTheRunStaysParked(t *testing.T) {
	r := newRig(t, setup{steps: "join: {table: t, key: k, wait: 2s, on_miss: fail}"})
	r.feed(`{"ts":0,"k":"a","n":1}`)
	r.pass(2 * time.Second)
	_, err := r.try()
	r.expectError(err, "in.jsonl:1", `no row for key "a"`)
	r.commit(true)
	r.crash(nil)
	r.put(`{"id":"a","v":"A"}`)
	r.expect(r.feed(), "1:A")
}

func TestFloodOfReleasesSpansCommits(t *testing.T) {
	const count = 3000
	r := newRig(t, waitFor("1h"))
	for n := range count {
		r.feed(ev(n, "a", 0))
	}
	r.put(fmt.Sprintf(`{"id":"a","pad":%q}`, strings.Repeat("x", 2000)))
	r.prepare()
	first, more, err := r.advance()
	r.check(err)
	if !more {
		t.Fatal("the task did not pause")
	}
	r.commit(true)
	r.crash(nil)
	var want []string
	for n := range count {
		want = append(want, fmt.Sprint(n))
	}
	r.expect(append(first, r.feed()...), strings.Join(want, " "))
}
