package edit

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Route sends events to an output. With Copy, they also go on.
type Route struct {
	Output int
	Copy   bool
}

// Apply implements operator.Step.
func (r Route) Apply(_ *operator.Tables, events []*event.Event) {
	for _, e := range events {
		if r.Copy {
			e.Fork()
		}
		e.Route(r.Output)
	}
}

// Reshape implements operator.Step.
func (r Route) Reshape(shapes *operator.Shapes) error {
	shapes.Outputs[r.Output].Merge(shapes.Events)
	return nil
}
