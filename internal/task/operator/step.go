// Package operator is the contract between a task and the steps that it runs. Steps
// know no connector and no runner, read no clock and leave no goroutine running.
package operator

import (
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/catalog"
)

// Step is one link of the chain.
type Step interface {
	// Apply edits active events and decides their fates. It may Fork them, but not
	// write to the slice. It is called on many batches at once, in no order, so it cannot
	// use state: a Stateful step marks the events that need it as Held, and leaves them be.
	Apply(tables *catalog.Tables, events []*event.Event)

	// Reshape does to the events' shape what Apply does to events. It first
	// tells shapes of every name that it reads. Its error says that the step would
	// overwrite a field that the pipeline does not name.
	Reshape(shapes *scope.Scope) error
}

// Stateful is a step that remembers things between events.
//
// When a savepoint is restored into other tasks, keyed state and timers follow
// their keys, and each task gets a copy of all tasks' local state.
type Stateful interface {
	Step
	// Open starts the step's part in one task, from the state in ctx.
	Open(ctx *Context) (Instance, error)
	// UsesEventTime reports whether the watermark can make work due.
	UsesEventTime() bool
}

// Sleeper is a step whose table decides whether it needs state. While it sleeps it holds
// no event and emits none, and costs a task no more than a step without state does: its
// instance is advanced only at the end of a job.
type Sleeper interface {
	Stateful
	Keyed
	// Asleep is safe for concurrent use.
	Asleep(tables *catalog.Tables) bool
}

// Divider is a Stateful step that says itself where its state goes when a savepoint is restored.
type Divider interface {
	Stateful
	// ShareOf returns an entry as the task that has some key groups stores it, if that needs it at all.
	ShareOf(entry state.Entry, groups state.GroupRange) (share state.Entry, ok bool)
}

// Instance is a stateful step within one task. Its methods are called one at a
// time. Whatever they change is undone if an event fails further down the chain:
// the store sees to its own content, and Store.OnRollback to anything else.
type Instance interface {
	// Process takes the events that Apply held, in their order of arrival. The
	// event is Active again, and goes on unless it is given another fate; one
	// that is kept in state is Dropped. More events are emitted with Fork.
	Process(e *event.Event)

	// Advance does one piece of the work that time or a change in a table has
	// made due, adds the events that result to out, and reports whether it did
	// anything. It is called until it has not, before every event if the step
	// uses event time, so that answer must be cheap. The task may commit between
	// any two calls, and undoes nothing from before one. An error stops the run.
	//
	// An event that it leaves Held goes to Process next. Only what that changes
	// is undone if the event fails.
	Advance(out *event.Batch) (worked bool, err error)
}

// WatermarkHolder is an Instance that may emit events whose time its watermark has passed.
type WatermarkHolder interface {
	Instance
	// Watermark returns a time that is not after that of any event still to be
	// emitted, or MaxTime. Later steps see no greater watermark.
	Watermark() event.Time
}

// HorizonHolder is an Instance that keeps events back without delaying later steps' results.
type HorizonHolder interface {
	Instance
	// Horizon returns a time that is not after that of any event still to be
	// emitted, or MaxTime. Later steps keep the state that such an event needs.
	Horizon() event.Time
}

// Buffer is an Instance that keeps events back and emits them later.
type Buffer interface {
	WatermarkHolder
	// Parked returns how many events are kept back.
	Parked() int64
	// Full reports that input should pause until time has drained the buffer.
	Full() bool
}

// Sequencer is a Buffer that keeps events back without changing their order. So that none
// overtakes them, the task holds for it even the events that its step skips, with no Note.
type Sequencer interface {
	Buffer
	// Pass is given each event that an earlier step has routed. One that it keeps
	// is Dropped, and is Routed again when it is emitted.
	Pass(e *event.Event)
}

// Flusher is an Instance that gathers changes in memory of its own.
type Flusher interface {
	// Flush writes them to the store. It is called before every commit.
	Flush()
}

// Reporter is a Step with figures for the run's summary.
type Reporter interface {
	Report(summary *report.Summary)
}

// Describer is an Instance that can show a key's state to people.
type Describer interface {
	// Describe returns JSON, or nil if the key has no state. It changes nothing.
	Describe(key []byte) []byte
}

// Context is what an Instance sees of its task, which keeps it up to date.
type Context struct {
	Store *state.Store
	Space *state.Space // the step's own part of Store

	Tables *catalog.Tables
	Now    event.Time // the wall clock; it never goes back within a run
	// Watermark says which results are due. Events move it, and so does silence.
	// It is NoTime until they have, and MaxTime once Final.
	Watermark event.Time
	// Horizon says which state may go: that which only an event before it could need.
	// It is late_limit behind the times that events have had, and silence does not
	// move it. It is NoTime at first, and MaxTime once Final if no run is to follow.
	Horizon event.Time
	// Freed is raised by the step to the time of the state that it lets go. No later
	// run has a horizon before it, even if late_limit is raised.
	Freed event.Time
	// Inherited is the watermark of state in format 1 that this task went on from, or
	// NoTime. What lay before it may be gone, though it is within late_limit.
	Inherited event.Time
	// EmitRevisions says that the revisions which the step has gathered are due.
	EmitRevisions bool
	// Start is the earliest time of an event that this run is known to have read, in
	// any task, or MaxTime. A step that needs it after a restart must store it.
	Start event.Time
	// CaughtUp is the last wall time at which no partition had a backlog, or NoTime.
	CaughtUp event.Time
	// Pausing says that no event will come for now, so one that only waits for company should go on.
	Pausing bool
	// Allowance is how much work that can wait the step may do before the next job, counted
	// in table lookups. It is 0 but at the end of a job.
	Allowance int
	// Final says that input has ended for good, and that the steps before this
	// one have emitted all they have. Nothing may be kept back any longer.
	Final bool
	// Trial says that the instance is opened only to Process a few events, beside the task's own, and
	// that all it does is rolled back. It is never advanced, so it should not have them wait for others.
	Trial bool

	// Resumed says that events went by the step's place in an earlier run.
	Resumed bool
	// Groups are the key groups whose events come to this task.
	Groups state.GroupRange

	// Hurry asks for a table to be probed sooner than it otherwise would be,
	// because events are waiting for it. Calling it often is harmless.
	Hurry func(table int)
}

// Keyed is a step that must see all events of one key in one task. A runner
// with several tasks sends each event to the task that owns its key first.
type Keyed interface {
	Step
	// Partitioning returns the fields that make up the key. No fields means one
	// constant key.
	Partitioning() (fields []string)
	// AppendKey appends the event's key, as the step's state spells it. An event
	// that has none may go to any task.
	AppendKey(dst []byte, e *event.Event) (key []byte, ok bool)
}

// Broadcaster is a Keyed step that may need some events in every task. It passes none of those on.
type Broadcaster interface {
	Keyed
	// Broadcasts reports whether there can be such events.
	Broadcasts() bool
	// IsBroadcast reports whether an event is one. It is safe for concurrent use.
	IsBroadcast(e *event.Event) bool
}

// BroadcasterOf returns nil for a step that broadcasts nothing.
func BroadcasterOf(step Step) Broadcaster {
	if b, ok := step.(Broadcaster); ok && b.Broadcasts() {
		return b
	}
	return nil
}
