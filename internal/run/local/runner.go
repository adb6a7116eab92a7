// Package local runs a pipeline as one task in this process, and needs nothing
// installed.
//
// A commit syncs the output files and then appends the changes to state, the input positions
// and the outputs' lengths to the store's log, as one batch. A restart cuts each output back
// to its committed length and reads on from the committed positions, so every
// event's effect is there exactly once. With a topic among the outputs, that
// batch goes first to a changelog, in one Kafka transaction with the topic's records.
package local

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/gate"
	"example.com/garnish/internal/run/history"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// Config is what a runner is made of.
type Config struct {
	Chain     *task.Chain
	Histories *history.Loader
	Inputs    []Input
	Outputs   []Output
	// Store is nil if nothing needs one. Unless it is Durable, the run cannot be
	// resumed, and keeps nothing back when it is stopped.
	Store   *state.Store
	Durable bool
	// Stateful says that a step keeps state.
	Stateful bool
	// Reset names inputs and outputs that start afresh.
	Reset []string
	// ReplayFrom, unless it is zero, is where input topics start again. Like
	// the chain's Skips, it does not act again in the next run.
	ReplayFrom time.Time

	// Publisher is nil if no output is a topic.
	Publisher Publisher
	// Committed hears where the input topics stand after each commit. It must not block.
	Committed func([]Offset)

	Live           bool
	Workers        int
	ChunkBytes     int
	CommitInterval time.Duration
	// MaxCommitInterval is that of a run that is behind a backlog.
	MaxCommitInterval time.Duration
	Log               *slog.Logger
	Board             *board.Board // nil if nobody watches
}

// Runner drives one task.
type Runner struct {
	Config
	inputs        []*input
	sized         []*input     // those that Open found to be files
	unfinished    atomic.Int64 // bytes that have been read, and are not through the task
	subscriptions []*subscription
	grown         atomic.Bool // an input has partitions that are not open
	skips         []*skip
	merge         *merge.Merge
	gate          gate.Gate
	pace          realtime.Pace
	handle        *board.Handle
	wake          chan struct{}
	tableFault    chan error
	drains        bool // an input is a pipe; see drain.go

	// These belong to whoever is reading.
	ended bool
	whole bool // it ended with the inputs, and not with a stop
	pause time.Duration

	// These belong to whoever is finishing a job.
	behind   errgroup.Group
	flushing []task.Output // what behind may be writing

	// mu is held while the driver is used, and guards the fields below it.
	mu      board.Lock
	driver  *driver.Driver
	outputs []*output
	saved   checkpoint
	dirty   bool        // the checkpoint has changed other than through a job
	closed  bool        // nothing more will be written
	earlier task.Counts // of the tasks before this one

	lastCommit         *background // it may still be on its way to the disk
	committedWatermark event.Time

	// Reading ends with stop, and writing a while after it.
	stop, writing context.Context //nolint:containedctx // They are the run's lifetime.
	endWriting    func()

	counts atomic.Pointer[task.Counts]
}

// Open finds where the last run stopped and opens the inputs there. It touches
// no output. The end of ctx is the stop that Run will be given.
func Open(ctx context.Context, cfg Config) (*Runner, error) {
	r := &Runner{Config: cfg, wake: make(chan struct{}, 1), tableFault: make(chan error, 1)}
	r.merge = merge.New(cfg.Chain.Env.Layout, cfg.ChunkBytes)
	r.gate = gate.Gate{Live: cfg.Live, Input: "input", Log: cfg.Log}
	r.pace.MaxInterval = cfg.MaxCommitInterval
	r.counts.Store(new(task.Counts))
	if err := r.restore(); err != nil {
		return nil, err
	}
	r.writing, r.endWriting = outlive(ctx)
	sinks := map[int]connector.Sink{}
	destinations := map[int]connector.Destination{}
	for i, o := range cfg.Outputs {
		if o.Destination != nil {
			destinations[i] = o.Destination
		}
		r.outputs = append(r.outputs, &output{Output: o})
		if o.Sink != nil {
			sinks[i] = realtime.Retrying(o.Sink, o.Name, cfg.Log)
		}
	}
	r.committedWatermark = event.NoTime
	r.driver = driver.New(driver.Config{
		Chain:          cfg.Chain,
		Stage:          exchange.Split(cfg.Chain, nil)[0],
		Store:          cfg.Store,
		Input:          reader{r},
		Committer:      committer{r},
		Sinks:          sinks,
		Destinations:   destinations,
		Receipts:       committer{r},
		Log:            cfg.Log,
		ChunkBytes:     cfg.ChunkBytes,
		RevisionPeriod: cfg.CommitInterval,
		Hurry:          r.gate.Hurry,
	})
	r.planReplay()
	for _, settings := range cfg.Inputs {
		if err := r.openInput(ctx, settings); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	if err := r.openListed(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if err := r.awaitInput(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.notePipes()
	if err := r.checkOccupied(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if err := r.beginWholeFiles(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if r.holdsSinks() {
		r.driver.HoldSinks()
	}
	if err := r.keepStarts(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.planSkips()
	r.arrangeInputs()
	return r, nil
}

func (r *Runner) openInput(ctx context.Context, settings Input) error {
	if settings.Topics != nil {
		return r.subscribe(ctx, settings)
	}
	in := &input{Input: settings, log: r.Log}
	in.Position = r.saved.Inputs[in.key()]
	if err := in.open(ctx); err != nil {
		return err
	}
	atStart := in.Position.Mark == "" && in.Position.Offset == 0
	if files, ok := in.reader.(anchored); ok && atStart {
		r.saved.Inputs[in.key()] = files.Beginning()
	}
	in.committed = r.saved.Inputs[in.key()]
	r.watchLister(in)
	r.inputs = append(r.inputs, in)
	if in.sized.Load() != nil && !in.Unrepeatable {
		r.sized = append(r.sized, in)
	}
	return nil
}

// StartOf returns where this run starts to read an input that is one partition.
func (r *Runner) StartOf(input string) source.Position { return r.saved.Inputs[input] }

// Report adds the runner's figures to a summary. It may be called at any time.
func (r *Runner) Report(summary *report.Summary) {
	counts := r.counts.Load()
	summary.Events, summary.Errors, summary.Parked = counts.Records, counts.Errors, counts.Parked
	for _, o := range r.outputs {
		summary.Outputs = append(summary.Outputs, report.Output{Name: o.Name, Events: o.events.Load()})
	}
}

// Progress returns the bytes of input read so far, and their total, which is 0
// if it is not known. It may be called at any time.
func (r *Runner) Progress() (read, total int64) {
	if r.Live {
		return 0, 0
	}
	for _, in := range r.inputs {
		sized := in.sized.Load()
		if sized == nil {
			return 0, 0
		}
		done, size := (*sized).Progress()
		read, total = read+done, total+size
	}
	return read, total
}

// Unread returns the bytes of files that have yet to go through the task. It may be called at any time.
func (r *Runner) Unread() (bytes int64, known bool) {
	for _, in := range r.sized {
		read, total := (*in.sized.Load()).Progress()
		bytes += max(0, total-read)
	}
	return bytes + r.unfinished.Load(), len(r.sized) > 0
}

// Close lets go of the inputs and outputs.
func (r *Runner) Close() (err error) {
	_ = r.lastCommit.wait() // a run has reported that, or a failure before it
	r.discardHeld()
	err = r.driver.Close()
	r.endWriting()
	for _, in := range r.inputs {
		err = errors.Join(err, in.close())
	}
	for _, o := range r.outputs {
		err = errors.Join(err, r.closeOutput(o))
	}
	return err
}
