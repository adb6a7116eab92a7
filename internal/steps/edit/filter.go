package edit

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
)

// Filter drops the events for which a condition does not hold.
type Filter struct{ Keep *expr.Program }

// Apply implements operator.Step.
func (f Filter) Apply(tables *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		if keep, err := f.Keep.Bool(e, tables.Lookup); err != nil {
			e.Fail(err)
		} else if !keep {
			e.Fate = event.Dropped
		}
	}
}

// Reshape implements operator.Step.
func (f Filter) Reshape(shapes *scope.Scope) error {
	shapes.Evaluate("", f.Keep)
	return nil
}
