// Package kafka runs a pipeline as many tasks, on as many machines, with Kafka
// doing all the distributing. Instances never talk to each other.
//
// A consumer group decides who owns each task, and does nothing else. The owner
// opens the task's journal, which fences whoever had it before, and reads the
// task's partitions directly. Where a step needs its events grouped by key the
// chain is cut into stages, and a repartition topic joins each to the next.
//
//	assigned -> fence, restore -> probe tables -> read, step, commit -> revoked
//	                  ^                                    |
//	                  +------ fenced, or outcome unknown --+
//
// Other instances keep standbys of a task, so that little is left to restore when it moves.
package kafka

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/history"
	"example.com/garnish/internal/run/kafka/topology"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// stopGrace is how long a task that is told to stop may take over its last commit.
const stopGrace = 10 * time.Second

// Config is what a runner is made of.
type Config struct {
	Cluster *connect.Cluster
	Chain   *task.Chain
	Cuts    []exchange.Cut
	// Topology describes the stages that the cuts make.
	Topology topology.Topology
	Inputs   []Input
	// Sleepers has the IDs of steps that have no stage here, and keep one that they have been
	// given. Prepare then returns an *operator.StageError.
	Sleepers []string
	// Histories has what keyed steps start from.
	Histories *history.Loader
	// RecordLimits has the largest record that each output's topic takes.
	RecordLimits map[string]int
	// Sinks and Destinations are the outputs that are not topics, by number. They take JSON Lines.
	Sinks        map[int]connector.Sink
	Destinations map[int]connector.Destination

	DB *state.DB
	// Instance is the store, numbered 0, for what is this instance's alone.
	Instance *state.Store
	Orders   Orders
	From     *savepoint.Order // or nil
	// CheckReset judges the names in Orders, given the steps that may have state.
	CheckReset func(steps []string) error
	// OpenTask returns the shards of a task, or of its standby, loaded, in the places of their tables.
	OpenTask func(context.Context, Opening) (load.Set, error)
	// KeepShards deletes what is stored of the shards of all other tasks.
	KeepShards func([]Opening) error

	UntilEnd       bool
	Workers        int
	ChunkBytes     int
	BufferBytes    int64 // for records on their way to the brokers
	CommitInterval time.Duration
	// MaxCommitInterval is that of a task that is behind a backlog.
	MaxCommitInterval time.Duration
	Log               *slog.Logger
	Board             *board.Board // nil if nobody watches
	// Advertise is where clients reach this instance, or "".
	Advertise string
}

// Input is some topics of events.
type Input struct {
	task.Partition
	Topics connect.Selection
	Source config.Source
	Codec  connect.Codec // nil if there is no registry
	// ByTimestamp says that an event's time is its record's timestamp.
	ByTimestamp bool
}

// Opening is a task that is about to start.
type Opening struct {
	// Name is the same wherever and whenever the task runs, and is safe in a path.
	Name string
	// The task runs the links of the chain from First up to End.
	First, End int
	// Owns reports whether a key's events come to this task. It is nil in the
	// first stage, whose tasks have no keys of their own.
	Owns  func(key []byte) bool
	Tasks int // in its stage, at the start
}

// Runner is one instance of a pipeline.
type Runner struct {
	Config
	group     string
	name      string // of the instance
	version   string // of its topology
	client    []kgo.Opt
	ledger    *ledger
	plan      plan
	imported  *savepoint.Progress // where a fresh plan starts, in an edit
	stages    []*stage
	sinks     map[int]connector.Sink
	tally     tally
	alignment alignment
	traffic   traffic
	directory directory
	standbys  standbys

	firstTopics   inputTopics // as at the start
	awaitedTopics bool        // all of those were made after the start
	topics        atomic.Pointer[inputTopics]
	seeksMu       sync.Mutex // guards plan.Seeks, the one part of it that changes in a run

	prepared chan struct{} // closed once Prepare has returned
	refusal  error         // what it returned

	// These are set by Run.
	tables load.Set
	stop   context.Context //nolint:containedctx // The group's callbacks start tasks under it.
	fail   func(error)
	member *kgo.Client
	joined chan struct{} // closed once member is set

	// placing is held while the assignment changes, and guards the fields below it.
	placing     sync.Mutex
	confirmedAs string    // the member that has confirmed the topology
	sweepAt     time.Time // zero unless a sweep is to come

	mu       sync.Mutex
	workers  map[taskID]*worker
	assigned bool             // the group has answered, and has not lost touch since
	widths   map[string]int32 // the partitions that the group has shown each topic to have
}

// New returns a runner that has yet to be prepared. It contacts no broker.
func New(cfg Config) (r *Runner, err error) {
	r = &Runner{Config: cfg, group: cfg.Cluster.Config.Group, workers: map[taskID]*worker{}, widths: map[string]int32{}, prepared: make(chan struct{}), joined: make(chan struct{})}
	r.name, r.version = instanceName(), cfg.Topology.Version()
	r.stages = cutStages(&r.Config)
	r.standbys.running = map[taskID]*standby{}
	r.directory.updating = make(chan struct{}, 1)
	r.sinks = map[int]connector.Sink{}
	for output, sink := range cfg.Sinks {
		r.sinks[output] = realtime.Retrying(sink, cfg.Chain.Env.Pipeline.Outputs[output].Name, cfg.Log)
	}
	r.tally.outputs = make([]int64, len(cfg.Chain.Env.Pipeline.Outputs))
	r.client, err = connect.Options(cfg.Cluster.Config)
	if err != nil {
		return nil, err
	}
	r.ledger = &ledger{runner: r}
	return r, nil
}

// isConnector reports that drivers write an output, which is no topic.
func (r *Runner) isConnector(output int) bool {
	return r.sinks[output] != nil || r.Destinations[output] != nil
}

// Prepare checks the topics, makes the internal ones and settles the orders. It
// starts no task. It is called once, before Run, and tables may load meanwhile.
func (r *Runner) Prepare(ctx context.Context) error {
	defer close(r.prepared)
	r.refusal = r.prepare(ctx)
	return r.refusal
}

func (r *Runner) awaitPrepared() error {
	<-r.prepared
	return r.refusal
}

func (r *Runner) prepare(ctx context.Context) error {
	if err := r.findFirstTopics(ctx, !r.UntilEnd); err != nil {
		return err
	}
	if r.UntilEnd {
		if err := r.setGoals(ctx, r.stages[0]); err != nil {
			return err
		}
	}
	r.evictFormerSelf(ctx)
	if len(r.stages) == 1 {
		defer r.ledger.close() // with more, confirmTopology is about to use it
	}
	return r.settlePlan(ctx)
}

// Run takes part in the group until stop ends, something fails or, with
// UntilEnd, the inputs' ends are reached. Then every task commits, and the
// instance leaves the group. The tables must be loaded. When it has failed it
// calls abandon, which must end every call that the steps are blocked in.
func (r *Runner) Run(stop context.Context, tables load.Set, abandon func()) error {
	var (
		once  sync.Once
		cause error
	)
	ending, end := context.WithCancel(stop)
	defer end()
	r.tables, r.stop = tables, ending
	r.fail = func(err error) {
		if err != nil {
			once.Do(func() { cause = err })
			abandon()
		}
		end()
	}
	// Tables are followed until the last task has stopped.
	following, done := context.WithCancel(context.WithoutCancel(stop))
	var background sync.WaitGroup
	background.Go(func() { r.watch(following, func(ctx context.Context) error { return follow(ctx, tables) }) })
	if r.UntilEnd {
		background.Go(func() { r.watch(ending, r.awaitEnd) })
	} else if r.plan.ByChangelog {
		background.Go(func() { r.watch(ending, r.watchTopics) })
	}
	r.fail(r.takePart(ending))
	done()
	background.Wait()
	return cause
}

// watch ends the run when work does, unless that is because ctx has ended.
func (r *Runner) watch(ctx context.Context, work func(context.Context) error) {
	if err := work(ctx); ctx.Err() == nil {
		r.fail(err)
	}
}

// Close lets go of the brokers.
func (r *Runner) Close() error {
	r.ledger.close()
	return nil
}
