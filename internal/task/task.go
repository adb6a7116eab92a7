// Package task is the core: it runs the chain of steps over batches of events,
// keeps time, and builds what a runner commits. It starts no goroutine, goes by no
// clock and writes to no output, so every runner and every test drives it alike.
//
// A job goes through a task in two parts. Prepare takes each event as far as it
// can go without state, a whole batch through one step at a time, and runs on
// many jobs at once. Advance takes the jobs in order and carries each event that
// is left through the rest of the chain before it starts on the next. That makes
// the result independent of where batches end, and lets a failure be undone.
package task

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// Chain is a compiled pipeline. Any number of tasks can share one.
type Chain struct {
	Env           *operator.Env
	Links         []Link
	Encoders      []Encoder // one for each output
	DefaultOutput int
	// Branches says that some links are the steps of outputs.
	Branches bool
	// Relays says that the default output leads to a later stage.
	Relays      bool
	ErrorOutput int // or -1, to stop at a bad event
	Skips       []*Skip
	// Records has the keys and tombstones of each output that is a topic, and nil for others.
	Records []*record.Output
	// Removed are the parts of records that steps remove, and that no report carries.
	Removed []*event.Path
	// Unmasked is that of a link, for an event that fails as it is read.
	Unmasked []*event.Path
	// Redact removes the pipeline's secrets from the errors that reports quote. It may be nil.
	Redact func(string) string
	// RowOf hashes what tells an output's rows apart, such as its key. It is nil unless an input has correct.
	RowOf func(e *event.Event) uint64
}

// Link is a step in its place in the chain.
type Link struct {
	Step operator.Step
	When *expr.Program // nil for always
	Name string        // what messages call it
	ID   string        // what its state is stored under
	// Branch is the output that has the step, or "" in the main chain.
	Branch string
	// Corrected says that the chain's first step takes the events that it keeps through this link itself.
	Corrected bool
	// Filters says that the step is a filter which the revisions of corrected events may reach; see BoundField.
	Filters bool
	// Retimes says that the step sets _time, and so what the watermark goes by.
	Retimes bool
	// History reads the rows that the step starts from. It is nil if there are none.
	History *intake.Intake
	// Joined says that the step's stage was added to a pipeline that had read events.
	Joined bool
	// Meter is nil unless the run is being watched.
	Meter *report.Meter
	// Watch sees the events that reach the link. It may be nil.
	Watch *shape.Watch
	// Unmasked are the headers that this step or a later one overwrites. The report
	// of an event that fails here does not carry them.
	Unmasked []*event.Path
}

// Encoder writes events in an output's format. It is safe for concurrent use.
type Encoder interface {
	// Append appends one event. On an error the result is ignored.
	Append(dst []byte, e *event.Event) ([]byte, error)
}

// Partition is one ordered sequence of records that a task reads.
type Partition struct {
	Intake *intake.Intake
	// Name tells partitions of one input apart. The default is the input's name.
	Name     string
	Lateness time.Duration
	Idle     time.Duration
	Position source.Position // where reading starts
	// Empty says that it never has a record, so it never holds the watermark back.
	Empty bool
	// Untimed events have no time, so the watermark is the wall clock.
	Untimed bool
	// Relayed records are stored events from an earlier stage, and come with
	// Job.Watermarks. Only the Name of the Intake is used.
	Relayed bool
}

// Config is what a task is made of.
type Config struct {
	Chain      *Chain
	Partitions []Partition
	Store      *state.Store // may be nil if no step is stateful
	Hurry      func(table int)
	// RevisionPeriod is how long, on the wall clock, the revisions of a result are gathered.
	RevisionPeriod time.Duration
	// Groups are those whose keys' events come to this task. It is unset in the first stage.
	Groups state.GroupRange
}

// Task runs a chain over some partitions. Prepare is safe for concurrent use;
// the other methods are called one at a time.
type Task struct {
	*Chain
	partitions []Partition
	store      *state.Store
	byLink     []*statefulLink // by link; nil where the step has no state
	stateful   []*statefulLink
	sequencers []*statefulLink // those of stateful that have one
	sleepers   []*statefulLink // those of stateful that may sleep
	timed      bool            // some step uses event time
	lastTimed  int             // the last of stateful that does
	retimedAt  int             // the last link before the first of them that sets _time, or -1
	unit       unit
	units      int // begun in this call of Advance
	maxUnits   int
	clock      clock
	caughtUp   event.Time // see operator.Context
	positions  []source.Position
	counts     Counts
	lastTime   event.Time // of the last record

	notices  []notice // of this unit
	replaced []notice // those that the event being carried may make needless

	revisionPeriod time.Duration
	revisedAt      event.Time // the wall time at which revisions were last emitted
	emitRevisions  bool       // see operator.Context
	pausing        bool       // likewise
	allowance      int        // likewise
}

// statefulLink is a stateful step within this task.
type statefulLink struct {
	link          int
	instance      operator.Instance
	buffer        operator.Buffer          // the instance, if it is one
	holder        operator.WatermarkHolder // likewise
	horizonHolder operator.HorizonHolder   // likewise
	sequencer     operator.Sequencer       // likewise
	sleeper       operator.Sleeper         // the step, if it may sleep in this task
	asleep        bool                     // in the present job
	context       operator.Context
	emitted       *event.Batch
}

// Counts is what a task has done since it was opened.
type Counts struct {
	Records int64
	Errors  int64
	Parked  int64
}

// CountErrors adds bad events that an output has found.
func (t *Task) CountErrors(events int64) { t.counts.Errors += events }

// Open starts a task from what is in its store.
func Open(cfg Config) (*Task, error) {
	t := &Task{Chain: cfg.Chain, partitions: cfg.Partitions, store: cfg.Store, byLink: make([]*statefulLink, len(cfg.Chain.Links))}
	t.maxUnits = defaultMaxUnits
	t.retimedAt = -1
	t.caughtUp = event.NoTime
	t.lastTime = event.NoTime
	t.revisionPeriod = cfg.RevisionPeriod
	t.revisedAt = event.NoTime
	for _, p := range cfg.Partitions {
		t.positions = append(t.positions, p.Position)
	}
	for i, link := range t.Links {
		if link.Retimes && !t.timed {
			t.retimedAt = i
		}
		stateful, ok := link.Step.(operator.Stateful)
		if !ok {
			continue
		}
		s := &statefulLink{link: i, emitted: event.NewBatch(t.Env.Layout)}
		s.context = operator.Context{
			Store:     cfg.Store,
			Space:     cfg.Store.Space(link.ID),
			Watermark: event.NoTime,
			Horizon:   event.NoTime,
			Freed:     event.NoTime,
			Start:     event.MaxTime,
			CaughtUp:  event.NoTime,
			Resumed:   link.Joined || slices.ContainsFunc(cfg.Partitions, hasBeenRead),
			Groups:    cfg.Groups,
			Hurry:     cfg.Hurry,
		}
		var err error
		s.instance, err = stateful.Open(&s.context)
		if _, placed := errors.AsType[config.Problems](err); placed {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", link.Name, err)
		}
		s.buffer, _ = s.instance.(operator.Buffer)
		s.holder, _ = s.instance.(operator.WatermarkHolder)
		s.horizonHolder, _ = s.instance.(operator.HorizonHolder)
		s.sequencer, _ = s.instance.(operator.Sequencer)
		if s.sequencer != nil {
			t.sequencers = append(t.sequencers, s)
		}
		t.byLink[i] = s
		t.stateful = append(t.stateful, s)
		if sleeper, ok := stateful.(operator.Sleeper); ok && cfg.Groups == (state.GroupRange{}) {
			s.sleeper = sleeper
			t.sleepers = append(t.sleepers, s)
		} else if stateful.UsesEventTime() {
			t.timed = true
			t.lastTimed = len(t.stateful) - 1
		}
	}
	t.clock = newClock(cfg.Partitions, t.Env.MaxLateLimit(), t.Env.Warner)
	if t.timed || t.sleepers != nil {
		if err := t.clock.restore(cfg.Store); err != nil {
			return nil, err
		}
	}
	for _, s := range t.stateful {
		s.context.Inherited = t.clock.inherited
		if freed, ok := t.clock.freedBy[t.Links[s.link].ID]; ok {
			s.context.Freed = freed
			s.context.Horizon = freed
		}
	}
	return t, nil
}

// Positions returns, for each partition, the point up to which the store and
// the outputs handed over so far account for every record.
func (t *Task) Positions() []source.Position { return slices.Clone(t.positions) }

// Flush puts all that the task knows into its store, ready for a commit.
func (t *Task) Flush() {
	for _, s := range t.stateful {
		if flusher, ok := s.instance.(operator.Flusher); ok {
			flusher.Flush()
		}
		t.clock.noteFreed(t.Links[s.link].ID, s.context.Freed)
	}
	if t.timed && t.clock.moved {
		t.clock.save(t.store)
	}
}

// Full reports that the runner should pause the input, and go on sending empty jobs.
func (t *Task) Full() bool {
	return slices.ContainsFunc(t.stateful, func(s *statefulLink) bool { return s.buffer != nil && s.buffer.Full() })
}

// Counts returns the task's figures.
func (t *Task) Counts() Counts {
	counts := t.counts
	for _, s := range t.stateful {
		if s.buffer != nil {
			counts.Parked += s.buffer.Parked()
		}
	}
	return counts
}
