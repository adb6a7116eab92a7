package monitor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/base/report"
)

// The kinds of a health's reasons.
const (
	outageKind    = "outage"
	loadingKind   = "loading"
	staleKind     = "stale"
	pausedKind    = "paused"
	ruleKind      = "rule_failing"
	callKind      = "call_failing"
	badEventsKind = "bad_events"
	stalledKind   = "stalled"
	unownedKind   = "unowned"
	endedKind     = "ended"
)

// graces keep a change of leader, or a rebalance, from being a reason.
var graces = map[string]time.Duration{outageKind: time.Second, unownedKind: 5 * time.Second}

// brokers is what those who retry call the cluster.
const brokers = "Kafka"

// judge fills in a status's health, and the faults of the tables that are being waited for.
func (m *Monitor) judge(status *report.Status, obstacles []report.Reason) {
	if end, ended := m.run.watch.ending(); ended {
		status.Health = report.Judge([]report.Reason{end})
		return
	}
	reasons := m.outages()
	reasons = append(reasons, tableReasons(status.Tables, reasons)...)
	reasons = slices.Concat(reasons, obstacles, m.pauseReasons(status), groupReasons(status.Group))
	status.Health = report.Judge(m.run.watch.complete(reasons, status.Time))
}

func (m *Monitor) outages() (reasons []report.Reason) {
	for _, outage := range m.plan.Outages.List() {
		reasons = append(reasons, report.Reason{Verdict: report.Failing, Kind: outageKind, Subject: outage.What, Cause: strings.TrimPrefix(outage.Cause, outage.What+": "), Since: outage.Since})
	}
	return reasons
}

// tableReasons are for the tables that go on with their last good rows.
func tableReasons(tables []report.TableHealth, outages []report.Reason) (reasons []report.Reason) {
	for i := range tables {
		t := &tables[i]
		subject := "table " + t.Name
		if at := slices.IndexFunc(outages, func(r report.Reason) bool { return r.Subject == subject }); at >= 0 {
			t.Fault = outages[at].Cause
			t.CurrentAsOf = earlier(t.CurrentAsOf, outages[at].Since)
		} else if t.Fault != "" && t.Loaded {
			reasons = append(reasons, report.Reason{Verdict: report.Degraded, Kind: staleKind, Subject: subject, Cause: t.Fault + "; the table keeps its last good rows"})
		}
	}
	return reasons
}

func earlier(a, b time.Time) time.Time {
	if a.After(b) {
		return b
	}
	return a
}

func (m *Monitor) pauseReasons(status *report.Status) []report.Reason {
	var paused []string
	for _, task := range status.Tasks {
		if task.Paused {
			paused = append(paused, task.Name)
		}
	}
	if paused == nil {
		return nil
	}
	cause := fmt.Sprintf("paused in %s, by a full wait buffer or a stale shard", strings.Join(paused, ", "))
	if stale := m.run.tables.Stale(); stale != "" {
		cause = fmt.Sprintf("paused, since table %s is older than its max_stale", stale)
	}
	return []report.Reason{{Verdict: report.Failing, Kind: pausedKind, Subject: "input", Cause: cause}}
}

func groupReasons(group *report.Group) []report.Reason {
	if group == nil || group.Unowned == 0 || group.Fault != "" {
		return nil
	}
	cause := fmt.Sprintf("no instance runs %d of its %d tasks", group.Unowned, len(group.Tasks))
	return []report.Reason{{Verdict: report.Failing, Kind: unownedKind, Subject: "the group", Cause: cause}}
}

// failureReasons are for what has failed on at least half of the events in some recent figures.
func failureReasons(recent map[string]float64, notables []report.Notable) (reasons []report.Reason) {
	told := map[string]bool{}
	for _, n := range notables {
		reason := report.Reason{Verdict: report.Degraded, Subject: n.Step}
		switch {
		case n.Kind == report.RuleFailed && isMost(float64(n.Count), recent[figure(inFigure, n.Step)]):
			reason.Kind = ruleKind
			reason.Cause = fmt.Sprintf("rule %q fails on most events: %s", n.Key, n.Example)
		case n.Kind == report.Unanswered && isMost(float64(n.Count), recent[figure(inFigure, n.Step)]):
			reason.Kind = callKind
			reason.Cause = "most events go on without a reply: " + n.Example
		case n.Kind == report.BadEvent && isMost(recent[errorsFigure], recent[eventsFigure]):
			reason.Kind = badEventsKind
			reason.Cause = "most events are bad, such as " + n.Example
		default:
			continue
		}
		if !told[reason.Kind+n.Step] {
			told[reason.Kind+n.Step] = true
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// isMost wants a few, since one bad event in a quiet minute says nothing of the run.
func isMost(part, whole float64) bool {
	const few = 5
	return part >= few && 2*part >= whole
}
