package edit

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
)

// Remove deletes fields.
type Remove struct{ Fields []*event.Path }

// Apply implements operator.Step.
func (r Remove) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		for _, field := range r.Fields {
			e.Remove(field)
		}
	}
}

// Reshape implements operator.Step.
func (r Remove) Reshape(shapes *scope.Scope) error {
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
