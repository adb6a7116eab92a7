package task

import (
	"cmp"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// unitsPerTurn is how long a task keeps its store from those who have questions.
const unitsPerTurn = 512

// Trial is an event's visit to a step that leaves no trace.
type Trial struct {
	// Step stands for the link's own. It is from another chain of the same pipeline, so it counts and warns apart.
	Step   operator.Stateful
	Tables *catalog.Tables
	Now    event.Time
	// Use must copy whatever it keeps, since the instance's events may point into the store.
	Use func(Process)
}

// Process gives a trial's step an event that it has held, and reports whether the trial has changed the state.
type Process func(e *event.Event) (stored bool)

// Try opens a trial's step on a link's state, as a restart would, and then rolls the store back.
// The task's own instance sees none of it, so a step need not undo what it keeps in memory.
func (t *Task) Try(link int, trial Trial) (err error) {
	own := t.byLink[link]
	if flusher, ok := own.instance.(operator.Flusher); ok {
		flusher.Flush()
	}
	ctx := own.context
	ctx.Trial = true
	ctx.Tables = trial.Tables
	ctx.Now = max(ctx.Now, trial.Now)
	ctx.Hurry = func(int) {}
	t.store.Try(func() {
		var instance operator.Instance
		instance, err = trial.Step.Open(&ctx)
		if err != nil {
			return
		}
		opened := t.store.Undoable()
		trial.Use(func(e *event.Event) bool {
			instance.Process(e)
			return t.store.Undoable() > opened
		})
	})
	return cmp.Or(t.store.Err(), err)
}

// Instance returns that of a link's step, or nil if the step has no state.
func (t *Task) Instance(link int) operator.Instance {
	if s := t.byLink[link]; s != nil {
		return s.instance
	}
	return nil
}

// Sound reports whether what has been read from the task's state can be trusted.
func (t *Task) Sound() bool { return t.store == nil || t.store.Err() == nil }
