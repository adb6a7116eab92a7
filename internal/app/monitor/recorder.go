package monitor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/connect/replication"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task/operator"
)

// Recorder is where a run shows what it has open and how far it has come. Its
// methods may be called from any goroutine.
type Recorder struct {
	plan    *plan.Plan
	board   *board.Board
	current atomic.Pointer[attempt] // nil until the tables have loaded once
	// awaitsHistory says that the local runner's task has yet to load its histories.
	awaitsHistory atomic.Bool
	ping          ping
	watch         watch
	census        census

	// open is held by whoever reads the fields below, and keeps the run from
	// closing them meanwhile.
	open     sync.RWMutex
	tables   load.Set // nil outside the run
	earlier  *attempt // what current was when the tables began to load
	cluster  *kafka.Cluster
	followed []followed
	twin     twin
	// shown ends as the tables are withdrawn, and with it the questions that hold open.
	shown    context.Context //nolint:containedctx // It is their lifetime.
	withdraw func()
}

// followed is an input or a table that follows a PostgreSQL table.
type followed struct {
	name   string
	source *replication.Source
}

// attempt is one start of a runner. A run that starts over from its last commit has several.
type attempt struct {
	runner          Runner
	tables          load.Set
	started, loaded time.Time
}

// Runner is what both runners tell of themselves.
type Runner interface {
	Report(*report.Summary)
	Progress() (read, total int64)
}

// NewRecorder returns the recorder of a run that has yet to start, and whose runner is to post its tasks on a board.
func NewRecorder(p *plan.Plan, tasks *board.Board) *Recorder {
	return &Recorder{plan: p, board: tasks, watch: watch{ended: make(chan struct{})}}
}

// ShowTables is called as the tables begin to load.
func (r *Recorder) ShowTables(tables load.Set) {
	r.open.Lock()
	defer r.open.Unlock()
	r.tables = tables
	r.shown, r.withdraw = context.WithCancel(context.Background())
	r.earlier = r.current.Load()
	r.twin.close()
}

// ShowCluster offers a connection over which to ask where topics end.
func (r *Recorder) ShowCluster(cluster *kafka.Cluster) {
	r.open.Lock()
	defer r.open.Unlock()
	r.cluster = cluster
}

// ShowReplication offers a source that can be asked how its slots stand.
func (r *Recorder) ShowReplication(name string, source *replication.Source) {
	r.open.Lock()
	defer r.open.Unlock()
	r.followed = append(r.followed, followed{name: name, source: source})
}

// Withdraw returns once nobody uses what was shown.
func (r *Recorder) Withdraw() {
	r.open.RLock()
	if r.withdraw != nil {
		r.withdraw()
	}
	r.open.RUnlock()
	r.withdrawFolder()

	r.open.Lock()
	defer r.open.Unlock()
	r.tables = nil
	r.cluster = nil
	r.followed = nil
	r.twin.close()
}

// Begin says that the tables are loaded. After undo, it is as if the runner had never begun.
func (r *Recorder) Begin(runner Runner, tables load.Set, started time.Time) (undo func()) {
	earlier := r.current.Swap(&attempt{runner: runner, tables: tables, started: started, loaded: time.Now()})
	return func() { r.current.Store(earlier) }
}

// AwaitHistory says whether readiness must wait for histories to load.
func (r *Recorder) AwaitHistory(waits bool) { r.awaitsHistory.Store(waits) }

// Tables returns those of the runner that began last, if any has.
func (r *Recorder) Tables() (tables load.Set, begun bool) {
	run := r.current.Load()
	if run == nil {
		return nil, false
	}
	return run.tables, true
}

// Summary returns the figures so far, or nil while the tables are loading.
func (r *Recorder) Summary() *report.Summary {
	run := r.current.Load()
	if run == nil {
		return nil
	}
	summary := &report.Summary{
		Pipeline: r.plan.Pipeline.Name, Seconds: time.Since(run.started).Seconds(), LoadSeconds: run.loaded.Sub(run.started).Seconds(),
		Tables: []report.Table{}, Joins: []report.Join{},
	}
	summary.Commits = int64(r.board.Commits().Count)
	run.tables.Report(summary)
	run.runner.Report(summary)
	for _, in := range r.plan.Inputs {
		in.Intake.Report(summary)
	}
	for _, link := range r.plan.Chain.Links {
		if reporter, ok := link.Step.(operator.Reporter); ok {
			reporter.Report(summary)
		}
	}
	summary.NeverSeen = r.plan.Names.NeverSeen(run.tables)
	report.RedactRules(summary, r.plan.Redact)
	summary.EventsPerSecond = float64(summary.Events) / max(summary.Seconds-summary.LoadSeconds, 1e-6)
	return summary
}

// Progress is how far a run has come.
type Progress struct {
	Loading     bool // the tables are not ready yet
	Events      int64
	Read, Total int64 // bytes of input; Total is 0 if it is not known
}

// Progress is cheaper than Summary.
func (r *Recorder) Progress() Progress {
	run := r.current.Load()
	if run == nil {
		return Progress{Loading: true}
	}
	var summary report.Summary
	run.runner.Report(&summary)
	read, total := run.runner.Progress()
	return Progress{Events: summary.Events, Read: read, Total: total}
}
