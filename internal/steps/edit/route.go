package edit

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
)

// Route sends events to an output. With Copy, they also go on.
type Route struct {
	Output int
	Copy   bool
}

// Apply implements operator.Step.
func (r Route) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		if r.Copy {
			e.Fork()
		}
		e.Route(r.Output)
	}
}

// Reshape implements operator.Step.
func (r Route) Reshape(shapes *scope.Scope) error {
	shapes.Outputs[r.Output].Merge(shapes.Events)
	return nil
}
