package launch

import (
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task/operator"
)

// running is what the figures of a run are read from.
type running struct {
	runner          figures
	tables          load.Set
	started, loaded time.Time
}

// figures is what both runners tell of themselves.
type figures interface {
	Report(*report.Summary)
	Progress() (read, total int64)
}

// Summary returns the figures so far, or nil while the tables are loading. It
// may be called from any goroutine while Run runs.
func (e *Engine) Summary() *report.Summary {
	run := e.running.Load()
	if run == nil {
		return nil
	}
	summary := &report.Summary{
		Pipeline: e.pipeline.Name, Seconds: time.Since(run.started).Seconds(), LoadSeconds: run.loaded.Sub(run.started).Seconds(),
		Tables: []report.Table{}, Joins: []report.Join{},
	}
	run.tables.Report(summary)
	run.runner.Report(summary)
	for _, in := range e.inputs {
		in.Intake.Report(summary)
	}
	for _, link := range e.chain.Links {
		if reporter, ok := link.Step.(operator.Reporter); ok {
			reporter.Report(summary)
		}
	}
	summary.NeverSeen = e.neverSeen(run.tables)
	report.RedactRules(summary, e.redact)
	summary.EventsPerSecond = float64(summary.Events) / max(summary.Seconds-summary.LoadSeconds, 1e-6)
	return summary
}

// Progress is how far a run has come.
type Progress struct {
	Loading     bool // the tables are not ready yet
	Events      int64
	Read, Total int64 // bytes of input; Total is 0 if it is not known
}

// Progress may be called from any goroutine while Run runs.
func (e *Engine) Progress() Progress {
	run := e.running.Load()
	if run == nil {
		return Progress{Loading: true}
	}
	var summary report.Summary
	run.runner.Report(&summary)
	read, total := run.runner.Progress()
	return Progress{Events: summary.Events, Read: read, Total: total}
}
