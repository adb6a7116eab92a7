package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/app/chronicle"
	"example.com/garnish/internal/base/report"
)

// This file turns two statuses into what happened between them.

// The measures that more than one place names.
const (
	eventsFigure = "events"
	errorsFigure = "errors"
	inFigure     = "in"
)

func figure(measure, of string) string { return measure + " " + of }

// isCharted leaves out the figures of steps that are shown only in total.
func isCharted(name string) bool {
	measure, _, _ := strings.Cut(name, " ")
	return !slices.Contains([]string{inFigure, "out", "released", "seconds", "slowest"}, measure) && !strings.HasPrefix(measure, "count.")
}

// totalsOf returns a status's counters, by the names of their figures.
func totalsOf(status *report.Status) map[string]float64 {
	totals := map[string]float64{}
	summary := status.Summary
	if summary == nil {
		return totals
	}
	totals[eventsFigure] = float64(summary.Events)
	totals[errorsFigure] = float64(summary.Errors)
	for _, output := range summary.Outputs {
		totals[figure("written", output.Name)] = float64(output.Events)
	}
	for _, join := range summary.Joins {
		totals[figure("hits", join.Step)] = float64(join.Hits)
		totals[figure("misses", join.Step)] = float64(join.Misses)
		totals[figure("waited", join.Step)] = float64(join.Waited)
	}
	for _, step := range status.Outline.Steps {
		totals[figure(inFigure, step.Name)] = float64(step.Flow.In)
		totals[figure("out", step.Name)] = float64(step.Flow.Out)
		totals[figure("released", step.Name)] = float64(step.Flow.Released)
		totals[figure("seconds", step.Name)] = step.Flow.Seconds
	}
	for _, step := range summary.Steps {
		for name, count := range step.Counts {
			totals[figure("count."+name, step.Step)] = float64(count)
		}
	}
	for _, set := range summary.RuleSets {
		totals[figure("count.matched", set.Step)] = float64(set.Matched)
	}
	return totals
}

// figuresBetween takes nothing from a counter that has gone back, as when a runner starts over.
func figuresBetween(before, after *report.Status) *chronicle.Figures {
	f := chronicle.NewFigures(before.Time)
	f.Seconds = max(0, after.Time.Sub(before.Time).Seconds())
	earlier := totalsOf(before)
	for name, total := range totalsOf(after) {
		f.Sums[name] = max(0, total-earlier[name])
	}
	if records := after.Behind.Records; records != nil {
		f.Peaks["behind records"] = float64(*records)
	}
	if bytes := after.Behind.Bytes; bytes != nil {
		f.Peaks["behind bytes"] = float64(*bytes)
	}
	if seconds := after.Behind.Seconds; seconds != nil {
		f.Peaks["behind seconds"] = *seconds
	}
	f.Notables = rulesBetween(before.Summary, after.Summary, after.Time)
	return &f
}

func rulesBetween(before, after *report.Summary, now time.Time) (notables []report.Notable) {
	if after == nil {
		return nil
	}
	for i, set := range after.RuleSets {
		earlier := map[string]report.Rule{}
		if before != nil && i < len(before.RuleSets) {
			for _, rule := range before.RuleSets[i].Rules {
				earlier[rule.ID] = rule
			}
		}
		for _, rule := range set.Rules {
			n := report.Notable{Step: set.Step, Key: report.Shorten(rule.ID), Last: now}
			if hits := rule.Hits - earlier[rule.ID].Hits; hits > 0 {
				n.Kind, n.Count, n.Example = report.RuleFired, hits, report.Shorten(rule.Remembers)
				notables = append(notables, n)
			}
			if errors := rule.Errors - earlier[rule.ID].Errors; errors > 0 {
				n.Kind, n.Count, n.Example = report.RuleFailed, errors, report.Shorten(rule.LastError)
				notables = append(notables, n)
			}
		}
	}
	return notables
}

// noter adds to the timeline.
type noter func(at time.Time, kind, subject, text string)

func (note noter) changes(before, after *report.Status) {
	refused := map[string]bool{} // such a table's refusal says why it is stale
	for i := range min(len(before.Tables), len(after.Tables)) {
		note.table(&before.Tables[i], &after.Tables[i], after.Time)
		refused["table "+after.Tables[i].Name] = after.Tables[i].Refused > before.Tables[i].Refused
	}
	for _, reason := range after.Health.Reasons {
		if isNews(reason) && !refused[reason.Subject] && !slices.ContainsFunc(before.Health.Reasons, reason.Same) {
			note(reason.Since, reason.Kind, reason.Subject, reason.Cause)
		}
	}
	for _, reason := range before.Health.Reasons {
		if isNews(reason) && !slices.ContainsFunc(after.Health.Reasons, reason.Same) && after.Health.Verdict != report.Ended {
			note(after.Time, chronicle.Recovered, reason.Subject, "is well again")
		}
	}
	note.moves(before.Group, after.Group, after.Time)
}

func (note noter) moves(before, after *report.Group, now time.Time) {
	if before == nil || after == nil {
		return
	}
	for _, member := range after.Members {
		if !slices.ContainsFunc(before.Members, func(m report.Member) bool { return m.Name == member.Name }) {
			note(now, chronicle.Move, member.Name, "joined the group")
		}
	}
	for _, member := range before.Members {
		if !slices.ContainsFunc(after.Members, func(m report.Member) bool { return m.Name == member.Name }) {
			note(now, chronicle.Move, member.Name, "left the group")
		}
	}
	for _, task := range after.Tasks {
		stays := func(t report.GroupTask) bool { return t.Name == task.Name && t.Owner == task.Owner }
		if task.Owner != "" && !slices.ContainsFunc(before.Tasks, stays) {
			note(now, chronicle.Move, task.Name, "moved to "+task.Owner)
		}
	}
}

func isNews(r report.Reason) bool { return r.Kind != loadingKind && r.Kind != endedKind }

func (note noter) table(before, after *report.TableHealth, now time.Time) {
	subject := "table " + after.Name
	if after.Reloads > before.Reloads {
		note(now, chronicle.Reload, subject, fmt.Sprintf("reloaded, with %s row(s)", report.Number(after.Rows)))
	}
	if after.Refused > before.Refused {
		note(now, chronicle.Refusal, subject, cmp.Or(after.Fault, "an update was refused"))
	}
}
