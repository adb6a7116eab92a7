package edit

import (
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/step"
)

// Route sends events to an output. With Copy, they also go on.
type Route struct {
	Output int
	Copy   bool
}

// Apply implements step.Step.
func (r Route) Apply(_ *step.Tables, events []*event.Event) {
	for _, e := range events {
		if r.Copy {
			e.Fork()
		}
		e.Route(r.Output)
	}
}

// Reshape implements step.Step.
func (r Route) Reshape(shapes *step.Shapes) error {
	shapes.Outputs[r.Output].Merge(shapes.Events)
	return nil
}
