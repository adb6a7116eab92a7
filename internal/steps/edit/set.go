// Package edit has the small steps that need no table and no state: set,
// remove, filter, explode, route and copy.
package edit

import (
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/task/operator"
)

// timeField is not a field: setting it changes the event's time.
const timeField = "_time"

// Set gives fields the values of expressions, in order.
type Set struct {
	assignments []assignment
	times       *event.TimeParser
}

type assignment struct {
	field *event.Path
	value *expr.Program
}

// NewSet compiles assignments.
func NewSet(assignments []config.Assignment, layout *event.Layout, zones event.Zones) (*Set, error) {
	times, err := event.NewTimeParser("", zones.Local)
	if err != nil {
		return nil, err
	}
	set := &Set{times: times}
	for _, a := range assignments {
		value, err := expr.CompileIn(a.Expression, layout, zones)
		if err != nil {
			return nil, err
		}
		set.assignments = append(set.assignments, assignment{field: layout.Path(a.Field), value: value})
	}
	return set, nil
}

// Apply implements operator.Step.
func (s *Set) Apply(tables *operator.Tables, events []*event.Event) {
	for _, e := range events {
		if err := s.Assign(e, tables.Lookup); err != nil {
			e.Fail(err)
		}
	}
}

// Assign applies the assignments to one event.
func (s *Set) Assign(e *event.Event, lookup expr.Lookup) error {
	for _, a := range s.assignments {
		value, err := a.value.Value(e, lookup)
		switch {
		case err != nil:
		case a.field.String() == timeField:
			e.Time, err = s.times.Parse(value)
		default:
			err = e.Set(a.field, value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.field, err)
		}
	}
	return nil
}

// Reshape implements operator.Step.
func (s *Set) Reshape(shapes *operator.Shapes) error {
	s.ReshapeAt(shapes, "")
	return nil
}

// ReshapeAt is Reshape for assignments whose settings' paths start with prefix.
func (s *Set) ReshapeAt(shapes *operator.Shapes, prefix string) {
	var set []string
	for _, a := range s.assignments {
		field := a.field.String()
		if a.field.EditsRecord() {
			shapes.Evaluate(prefix+field, a.value)
			continue
		}
		shapes.Assign(prefix+field, field, a.value, set)
		set = append(set, field)
	}
}
