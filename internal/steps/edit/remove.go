package edit

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Remove deletes fields.
type Remove struct{ Fields []*event.Path }

// Apply implements operator.Step.
func (r Remove) Apply(_ *operator.Tables, events []*event.Event) {
	for _, e := range events {
		for _, field := range r.Fields {
			e.Remove(field)
		}
	}
}

// Reshape implements operator.Step.
func (r Remove) Reshape(shapes *operator.Shapes) error {
	for _, field := range r.Fields {
		shapes.Read("", field.String())
	}
	if shapes.Certain {
		for _, field := range r.Fields {
			shapes.Events.Remove(field.String())
		}
	}
	return nil
}
