package savepoint

import (
	"context"
	"fmt"
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// Task is one task's store while that task is not running. Its methods commit
// whenever the store is full. The last commit is left to their caller.
type Task struct {
	Store *state.Store
	// Steps has those that run in this task, by ID. With no pipeline at hand, each is nil.
	Steps  map[string]operator.Stateful
	Layout *event.Layout
	// These pick the task's share. Unset, they mean all.
	Groups    state.GroupRange
	OwnsKey   func(key []byte) bool
	OwnsEvent func(*event.Event) bool
	Commit    func() error
}

// StatefulSteps returns a Task's Steps.
func StatefulSteps(links []task.Link) map[string]operator.Stateful {
	byID := map[string]operator.Stateful{}
	for _, link := range links {
		if stateful, ok := link.Step.(operator.Stateful); ok {
			byID[link.ID] = stateful
		}
	}
	return byID
}

func (t Task) runs(step string) bool {
	_, ok := t.Steps[step]
	return ok
}

func (t Task) owns(key []byte) bool { return t.OwnsKey == nil || t.OwnsKey(key) }

// loader is a Task that is taking records in.
type loader struct {
	Task
	buffers  map[string]operator.SavedBuffer
	batch    *event.Batch
	restorer event.Restorer
}

// Load adds the task's share of the records to what it has.
func (t Task) Load(ctx context.Context, records Records) error {
	l := loader{Task: t, buffers: map[string]operator.SavedBuffer{}, batch: event.NewBatch(t.Layout)}
	for record, err := range records {
		if err != nil {
			return err
		}
		if err := l.add(record); err != nil {
			return fmt.Errorf("step %s: %w", record.Owner, err)
		}
		if t.Store.Full() {
			l.flush()
		}
		if err := t.makeRoom(ctx); err != nil {
			return err
		}
	}
	l.flush()
	return t.Store.Err()
}

func (l *loader) add(record *Record) error {
	switch {
	case record.Kind == TableBytes || !l.runs(record.Owner):
	case record.Kind == ParkedEvent:
		return l.park(record.Owner, record.Parked)
	default:
		if share, ok := l.shareOf(record); ok {
			l.Store.Space(record.Owner).Put(share)
		}
	}
	return nil
}

func (l *loader) shareOf(record *Record) (share state.Entry, ok bool) {
	if divider, ok := l.Steps[record.Owner].(operator.Divider); ok {
		return divider.ShareOf(record.Entry, l.Groups)
	}
	return record.Entry, record.Kind == state.LocalEntry || l.owns(record.Key)
}

func (l *loader) park(step string, parked operator.SavedEvent) (err error) {
	l.batch.Reset()
	e := l.batch.Add()
	if err := l.restorer.Restore(e, parked.Event); err != nil || l.OwnsEvent != nil && !l.OwnsEvent(e) {
		return err
	}
	if l.buffers[step] == nil {
		l.buffers[step], err = steps.OpenBuffer(l.Steps[step], l.Store, step)
		if err != nil {
			return err
		}
	}
	return l.buffers[step].Add(e, parked)
}

func (l *loader) flush() {
	for _, buffer := range l.buffers {
		buffer.Flush()
	}
}

func (t Task) makeRoom(ctx context.Context) error {
	if t.Store.Full() {
		return t.Commit()
	}
	t.Store.Begin() // nothing is rolled back, so nothing need be remembered
	return ctx.Err()
}

// Empty drops the state of all steps.
func (t Task) Empty() error {
	for _, space := range t.Store.Spaces() {
		if err := t.Store.Drop(space); err != nil {
			return err
		}
	}
	return t.Store.Err()
}

// Forget deletes the values and the committed timers of some keys of a step.
// among reports whether a key is one of them.
func (t Task) Forget(ctx context.Context, step string, keys iter.Seq[[]byte], among func(key []byte) bool) error {
	if !t.runs(step) {
		return nil
	}
	space := t.Store.Space(step)
	for timer := range space.Entries(state.TimerEntry) {
		if among(timer.Key) {
			space.Timers(timer.Queue).Delete(timer.At, timer.Key, timer.Piece)
		}
		if err := t.makeRoom(ctx); err != nil {
			return err
		}
	}
	for key := range keys {
		for piece := range space.Pieces(key, nil) {
			space.Delete(key, piece)
			if err := t.makeRoom(ctx); err != nil {
				return err
			}
		}
	}
	return t.Store.Err()
}
