package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (s *site) countByMinute(input, window string) {
	s.write("pipeline.yaml", `
inputs: {events: {file: events.jsonl, follow: true, time: ts`+input+`}}
steps: [{window: {tumble: 1m, compute: {n: {fn: count}}`+window+`}}]
outputs: {counts: {file: counts.csv}}
`)
}

func (s *site) sendAt(clocks ...string) {
	s.append("events.jsonl", lines(len(clocks), func(i int) string { return fmt.Sprintf(`{"ts":"2024-01-%s"}`+"\n", clocks[i]) }))
}

func (s *site) awaitCount(line string) {
	s.t.Helper()
	s.Await("the result "+line, func() bool { return strings.Contains(s.read("counts.csv"), line) })
}

func TestLateEventsAreRevisedAndReported(t *testing.T) {
	s := newSite(t)
	s.countByMinute("", "")
	s.sendAt("08 10:00:58", "08 10:01:01", "08 10:00:59", "08 10:02:00")
	s.start("--listen", "0")
	s.awaitCount("10:01:00Z,2,\n")
	s.sendAt("08 10:00:30")
	s.awaitCount("10:01:00Z,3,1\n")
	s.AwaitLog("an event is 1m30s late, and is counted")
	_, metrics := s.request(http.MethodGet, dashboardAddress.FindString(s.Log())+"metrics", "", "")
	for _, want := range []string{`garnish_late_events_total{outcome="counted",step="window"} 1`, `garnish_late_seconds_sum{step="window"} 90`} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s:\n%s", want, metrics)
		}
	}

	s.sendAt("01 10:00:00")
	s.Exit(1, "events.jsonl:6", "late_limit")
	s.countByMinute(", late_limit: 30d", "")
	s.start("--until-end").Exit(0)
	s.awaitCount("2024-01-01T10:01:00Z,1,\n")
}

// The window has allow_late, so that an event that is taken for late is lost.
func TestAFrozenProcessTakesNoInputForIdle(t *testing.T) {
	s := newSite(t)
	s.countByMinute(", idle: 2s, lateness: 0s", ", allow_late: 1ms")
	s.sendAt("08 09:59:00", "08 10:00:59")
	s.start()
	s.awaitCount("10:00:00Z,1,true\n")
	s.Signal(syscall.SIGSTOP)
	s.sendAt("08 10:00:59", "08 10:02:00")
	time.Sleep(3 * time.Second) // the freeze outlasts idle
	s.Signal(syscall.SIGCONT)
	s.awaitCount("10:01:00Z,2,true\n")
	s.Stop()
}
