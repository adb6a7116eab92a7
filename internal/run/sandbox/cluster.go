// Package sandbox runs a pipeline with no sources, no outputs and no real time.
// It has the same driver, exchange, tables and stores as the runners, on the caller's
// goroutine, so every call returns once all that follows from it has happened.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// DefaultStart is far enough on that no plausible event is from the future.
var DefaultStart = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// MaxTasks bounds both numbers of a Layout.
const MaxTasks = 64

// Layout is how the work is spread, and when it begins.
type Layout struct {
	// Partitions is how many each input has, each with a task. The default is 1.
	Partitions int
	// Tasks is how many run each keyed step. With 1 of both, which is the default,
	// one task runs the whole chain, as on the local runner.
	Tasks int
	Start time.Time
	// ShowRecords gives the events that leave by a topic the fields of a record.Preview.
	ShowRecords bool
}

// Config is a compiled pipeline. The chain's encoders are ignored.
type Config struct {
	Layout
	Chain  *task.Chain
	Inputs []task.Partition
	Cuts   []exchange.Cut
	// Tables are always taken to be current. The cluster does not close them.
	Tables load.Set
	// Histories has a source for the ID of each step that starts from one.
	Histories map[string]source.Source
}

// Cluster is the tasks of one pipeline. Every call ends with a commit. An error
// that would stop a run stops the cluster just before the event that caused it.
type Cluster struct {
	Config
	now     event.Time
	disk    *vfs.MemFS
	db      *state.DB // nil while stopped
	stages  []*stage
	outputs [][][]byte // what has not been taken
	ended   bool

	sequences map[[2]int]*intake.Sequence // by input and partition
}

var errEnded = errors.New("the input has ended, so no event can follow")

// NewCluster returns a cluster that has yet to be started.
func NewCluster(cfg Config) *Cluster {
	cfg.Partitions, cfg.Tasks = cmp.Or(cfg.Partitions, 1), cmp.Or(cfg.Tasks, 1)
	if cfg.Partitions == 1 && cfg.Tasks == 1 {
		cfg.Cuts = nil
	}
	if cfg.Start.IsZero() {
		cfg.Start = DefaultStart
	}
	c := &Cluster{Config: cfg, now: event.TimeOf(cfg.Start), disk: vfs.NewCrashableMem(), sequences: map[[2]int]*intake.Sequence{}}
	c.cutStages()
	c.outputs = make([][][]byte, len(cfg.Chain.Env.Pipeline.Outputs))
	return c
}

// Run opens the tasks from their last commits, unless they are running, and does
// what is due.
func (c *Cluster) Run() (err error) {
	if c.db == nil {
		c.db, err = state.Open("memory", state.Options{FS: c.disk})
		if err != nil {
			return err
		}
		if err := c.open(); err != nil {
			return errors.Join(err, c.Crash())
		}
	}
	return c.Settle()
}

func (c *Cluster) open() error {
	chain := *c.Chain
	chain.Encoders = nil
	for _, records := range chain.Records {
		chain.Encoders = append(chain.Encoders, lines{records: records, show: c.ShowRecords})
	}
	for _, s := range c.stages {
		for _, w := range s.workers {
			if err := w.open(&chain); err != nil {
				return err
			}
		}
	}
	return nil
}

// Crash ends the tasks with no warning. Events wait in their inputs until Run.
func (c *Cluster) Crash() error {
	if c.db == nil {
		return nil
	}
	db := c.db
	c.db, c.disk = nil, c.disk.CrashClone(vfs.CrashCloneCfg{})
	return db.Close()
}

// Now returns the wall time.
func (c *Cluster) Now() event.Time { return c.now }

// Queue adds a record to the end of an input's partition, for Settle to read.
func (c *Cluster) Queue(input, partition int, origin string, record source.Record) error {
	if c.ended {
		return errEnded
	}
	place := [2]int{input, partition}
	if _, known := c.sequences[place]; !known {
		c.sequences[place] = c.Inputs[input].Intake.NewSequence(source.Position{}, nil)
	}
	chunk := source.Chunk{Records: []source.Record{record}}
	c.sequences[place].Settle(&chunk)
	c.stages[0].push(delivery{task: int32(partition), partition: input, origin: origin, record: chunk.Records[0]})
	return nil
}

// Settle reads what is queued and does what is due, if the tasks are running.
func (c *Cluster) Settle() error {
	if c.db == nil {
		return nil
	}
	return c.commit(c.flow())
}

// The wall clock moves in the smallest of these ticks that takes no more than
// maxTicks, so that a deadline which another one sets off counts from about then.
var ticks = []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second, time.Minute, time.Hour}

const maxTicks = 2000

// Advance moves the wall clock on.
func (c *Cluster) Advance(by time.Duration) (err error) {
	end := c.now.Add(by)
	tick := by / maxTicks
	for _, round := range ticks {
		if round >= tick {
			tick = round
			break
		}
	}
	if c.db == nil {
		c.now = end
		return c.Tables.Tick()
	}
	for c.now < end && err == nil {
		c.now = min(end, c.now.Add(tick))
		err = c.flow()
	}
	return c.commit(err)
}

// End ends every input for good, so that nothing is kept back any longer.
func (c *Cluster) End() error {
	c.ended = true
	return c.Settle()
}

// Take returns what an output has had since the last call.
func (c *Cluster) Take(output int) [][]byte {
	events := c.outputs[output]
	c.outputs[output] = nil
	return events
}

// Parked returns how many events the steps are keeping back.
func (c *Cluster) Parked() (count int64) {
	for _, s := range c.stages {
		for _, w := range s.workers {
			count += w.parked()
		}
	}
	return count
}

// Describe returns a key's state in a link as JSON, or nil if it has none.
func (c *Cluster) Describe(link int, key []byte) ([]byte, error) {
	if c.db == nil {
		return nil, errors.New("the pipeline has stopped")
	}
	s := c.stages[slices.IndexFunc(c.stages, func(s *stage) bool { return link < s.End })]
	describer, ok := s.workers[s.OwnerOf(key)].driver.Task().Describer(link - s.First)
	if !ok {
		return nil, errors.New(c.Chain.Links[link].Name + " keeps no state by key")
	}
	return describer.Describe(key), nil
}

func (c *Cluster) flow() error {
	if err := c.Tables.Tick(); err != nil {
		return err
	}
	final := c.ended
	for _, s := range c.stages {
		if err := s.drain(); err != nil {
			return err
		}
		final = final && len(s.inbox) == 0
		if final {
			if err := s.tick(true); err != nil {
				return err
			}
		}
	}
	return nil
}

// commit takes the error, if any, that has stopped the run.
func (c *Cluster) commit(err error) error {
	for _, s := range c.stages {
		for _, w := range s.workers {
			err = cmp.Or(err, w.driver.Commit(context.Background()))
		}
	}
	if err != nil {
		return errors.Join(err, c.Crash())
	}
	return nil
}
