package operator

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
)

// Observer is a Stateful step that does nothing but keep its task's context. At the
// end of a stage, it tells what time it is for the events that leave.
type Observer struct {
	Task *Context // nil until it is opened
}

// Apply implements Step.
func (*Observer) Apply(*catalog.Tables, []*event.Event) {}

// Reshape implements Step.
func (*Observer) Reshape(*scope.Scope) error { return nil }

// UsesEventTime implements Stateful.
func (*Observer) UsesEventTime() bool { return true }

// Open implements Stateful.
func (o *Observer) Open(ctx *Context) (Instance, error) {
	o.Task = ctx
	return o, nil
}

// Process implements Instance.
func (*Observer) Process(*event.Event) {}

// Advance implements Instance.
func (*Observer) Advance(*event.Batch) (worked bool, err error) { return false, nil }
