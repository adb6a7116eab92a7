// Package launch turns a pipeline's settings into tables, a chain of steps and
// a runner, and runs them.
package launch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
	gostep "example.com/garnish/step"
)

const (
	defaultChunkBytes = 128 << 10
	// stopGrace is how long lookups that are under way may go on after a stop.
	stopGrace = 2 * time.Second
)

// Options are the choices that belong to one run and not to the pipeline. The
// zero value of each picks its default.
type Options struct {
	StateDir    string
	UntilEnd    bool
	Workers     int
	MemoryLimit int64
	// From is the path of a savepoint for empty state to start from.
	From string
	// Reset names steps, tables, inputs and outputs whose state is given up.
	Reset []string
	// ReplayFrom moves every input topic to its first record at or after a time.
	ReplayFrom time.Time
	// Skip has the positions of events to leave out, as errors print them.
	Skip []string
	// Steps are the Go steps that the pipeline may use.
	Steps []gostep.Definition

	Stdin  io.Reader
	Stdout io.Writer
	Log    *slog.Logger

	// ChunkBytes is the size of a batch. No result depends on it.
	ChunkBytes int

	layout *event.Layout // to start from, or nil
}

// Engine is one run of a pipeline.
type Engine struct {
	pipeline *config.Pipeline
	options  Options
	live     bool
	trial    bool // only a sample is read, and no state is kept
	retry    wait.Policy
	redact   func(string) string
	chain    *task.Chain
	inputs   []task.Partition
	skips    []*task.Skip
	names    *names
	from     *savepoint.Order // nil without Options.From
	shares   memory.Shares

	closers []func() error
	running atomic.Pointer[running]
	// awaitsHistory says that the local runner's task has yet to load its histories.
	awaitsHistory atomic.Bool
	// These are nil unless the run is watched.
	monitor *Monitor
	board   *board.Board
}

// New compiles a resolved pipeline. It reads no source and changes nothing.
func New(p *config.Pipeline, options Options) (*Engine, error) {
	own := *p // compiling may settle its default output
	nameColumns(&own)
	e := &Engine{pipeline: &own, options: options, live: config.Live(p), redact: config.Redactor(p)}
	o := &e.options
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	if o.Stdout == nil {
		o.Stdout = os.Stdout
	}
	o.Log = slog.New(report.Redacting(cmp.Or(o.Log, slog.Default()).Handler(), e.redact))
	o.ChunkBytes = cmp.Or(o.ChunkBytes, defaultChunkBytes)
	if err := e.compile(); err != nil {
		return nil, err
	}
	o.MemoryLimit = cmp.Or(o.MemoryLimit, memory.Default())
	e.shares = memory.Share(o.MemoryLimit, len(p.Tables) > 0, e.stateful())
	o.Workers = min(cmp.Or(o.Workers, runtime.GOMAXPROCS(0)), e.shares.Workers)
	return e, e.checkOutputs()
}

func (e *Engine) stateful() bool { return slices.ContainsFunc(e.chain.Links, isStateful) }

func isStateful(link task.Link) bool {
	_, ok := link.Step.(operator.Stateful)
	return ok
}

// Run runs the pipeline until its inputs end or ctx does, which is a clean stop
// and no error. An error that is config.Problems says that the pipeline is wrong.
// The summary is nil if the run never got as far as its first event.
func (e *Engine) Run(ctx context.Context) (*report.Summary, error) {
	release, err := e.openSavepoint()
	if err != nil {
		return nil, err
	}
	defer release()
	run := e.runLocally
	if e.pipeline.Runner == "kafka" {
		run = e.runOnKafka
	}
	stopWarning := e.keepWarningOfUnseen()
	err = run(ctx)
	stopWarning()
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	e.settleUnseen()
	summary := e.Summary()
	if summary != nil {
		e.warnOfIdleSkips()
		e.addHints(summary)
		summary.Stopped = ctx.Err() != nil
	}
	return summary, e.hideSecrets(errors.Join(err, e.close()))
}

// lookupsUntil returns the context of lookups, which outlasts a stop by stopGrace.
func lookupsUntil(stop context.Context) (lookups context.Context, abandon, release func()) {
	lookups, abandon = context.WithCancel(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, abandon) })
	return lookups, abandon, func() { forget(); abandon() }
}

func (e *Engine) onClose(closer func() error) { e.closers = append(e.closers, closer) }

func (e *Engine) close() (err error) {
	e.monitor.withdraw()
	for _, closer := range slices.Backward(e.closers) {
		err = errors.Join(err, closer())
	}
	e.closers = nil
	return err
}
