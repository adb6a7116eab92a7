// Package sandbox runs a pipeline with no sources, no outputs and no real time.
// It drives the same tasks, tables and stores as the runners do, on the caller's
// goroutine, so every call returns once all that follows from it has happened.
package sandbox

import (
	"cmp"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// DefaultStart is far enough on that no plausible event is from the future.
var DefaultStart = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// MostTasks bounds both numbers of a Layout.
const MostTasks = 64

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

// Cut is where events move to the task that owns their key.
type Cut struct {
	Link int           // of a step.Keyed
	When *expr.Program // nil, or a condition without which any task will do
}

// Config is a compiled pipeline. The chain's encoders are ignored.
type Config struct {
	Layout
	Chain  *task.Chain
	Inputs []task.Partition
	Cuts   []Cut
	// Tables are always taken to be current. The driver does not close them.
	Tables load.Set
	// Histories has a source for the ID of each step that starts from one.
	Histories map[string]source.Source
}

// Driver is the tasks of one pipeline. Every call ends with a commit. An error
// that would stop a run stops the driver just before the event that caused it.
type Driver struct {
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

// NewDriver returns a driver that has yet to be started.
func NewDriver(cfg Config) *Driver {
	cfg.Partitions, cfg.Tasks = cmp.Or(cfg.Partitions, 1), cmp.Or(cfg.Tasks, 1)
	if cfg.Partitions == 1 && cfg.Tasks == 1 {
		cfg.Cuts = nil
	}
	if cfg.Start.IsZero() {
		cfg.Start = DefaultStart
	}
	d := &Driver{Config: cfg, now: event.TimeOf(cfg.Start), disk: vfs.NewCrashableMem(), sequences: map[[2]int]*intake.Sequence{}}
	d.stages = cutStages(&d.Config)
	d.outputs = make([][][]byte, len(cfg.Chain.Env.Pipeline.Outputs))
	return d
}

// Run opens the tasks from their last commits, unless they are running, and does
// what is due.
func (d *Driver) Run() (err error) {
	if d.db == nil {
		d.db, err = state.Open("memory", state.Options{FS: d.disk})
		if err != nil {
			return err
		}
		for _, s := range d.stages {
			if err := s.open(d); err != nil {
				return errors.Join(err, d.Crash())
			}
		}
	}
	return d.Settle()
}

// Crash ends the tasks with no warning. Events wait in their inputs until Run.
func (d *Driver) Crash() error {
	if d.db == nil {
		return nil
	}
	db := d.db
	d.db, d.disk = nil, d.disk.CrashClone(vfs.CrashCloneCfg{})
	return db.Close()
}

// Now returns the wall time.
func (d *Driver) Now() event.Time { return d.now }

// Queue adds a record to the end of an input's partition, for Settle to read.
func (d *Driver) Queue(input, partition int, origin string, record source.Record) error {
	if d.ended {
		return errEnded
	}
	place := [2]int{input, partition}
	if _, known := d.sequences[place]; !known {
		d.sequences[place] = d.Inputs[input].Intake.NewSequence(source.Position{}, nil)
	}
	chunk := source.Chunk{Records: []source.Record{record}}
	d.sequences[place].Settle(&chunk)
	first := d.stages[0]
	first.inbox = append(first.inbox, delivery{task: partition, input: input, origin: origin, record: chunk.Records[0]})
	return nil
}

// Settle reads what is queued and does what is due, if the tasks are running.
func (d *Driver) Settle() error {
	if d.db == nil {
		return nil
	}
	return d.commit(d.flow())
}

// The wall clock moves in the smallest of these ticks that takes no more than
// mostTicks, so that a deadline which another one sets off counts from about then.
var ticks = []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second, time.Minute, time.Hour}

const mostTicks = 2000

// Advance moves the wall clock on.
func (d *Driver) Advance(by time.Duration) (err error) {
	end := d.now.Add(by)
	tick := by / mostTicks
	for _, round := range ticks {
		if round >= tick {
			tick = round
			break
		}
	}
	if d.db == nil {
		d.now = end
		return d.Tables.Tick()
	}
	for d.now < end && err == nil {
		d.now = min(end, d.now.Add(tick))
		err = d.flow()
	}
	return d.commit(err)
}

// End ends every input for good, so that nothing is kept back any longer.
func (d *Driver) End() error {
	d.ended = true
	return d.Settle()
}

// Take returns what an output has had since the last call.
func (d *Driver) Take(output int) [][]byte {
	events := d.outputs[output]
	d.outputs[output] = nil
	return events
}

// Parked returns how many events the steps are keeping back.
func (d *Driver) Parked() (count int64) {
	for _, s := range d.stages {
		for _, w := range s.workers {
			count += w.task.Counts().Parked
		}
	}
	return count
}

// Describe returns a key's state in a link as JSON, or nil if it has none.
func (d *Driver) Describe(link int, key []byte) ([]byte, error) {
	if d.db == nil {
		return nil, errors.New("the pipeline has stopped")
	}
	s := d.stages[0]
	for link >= s.end {
		s = s.next
	}
	describer, ok := s.workers[s.ownerOf(state.KeyGroup(key))].task.Describer(link - s.first)
	if !ok {
		return nil, errors.New(d.Chain.Links[link].Name + " keeps no state by key")
	}
	return describer.Describe(key), nil
}

func (d *Driver) flow() error {
	if err := d.Tables.Tick(); err != nil {
		return err
	}
	final := d.ended
	for _, s := range d.stages {
		if err := s.flow(d); err != nil {
			return err
		}
		final = final && len(s.inbox) == 0
		if final {
			if err := s.tick(d, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// commit takes the error, if any, that has stopped the run.
func (d *Driver) commit(err error) error {
	for _, s := range d.stages {
		for _, w := range s.workers {
			err = cmp.Or(err, w.commit())
		}
	}
	if err != nil {
		return errors.Join(err, d.Crash())
	}
	return nil
}
