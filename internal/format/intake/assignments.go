package intake

import (
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape/scope"
)

// timeField is not a field: setting it changes the event's time.
const timeField = "_time"

// Assignments give fields the values of expressions, in order. They are the set of
// a source, and the set step.
type Assignments struct {
	assignments []assignment
	times       *eventtime.Parser
}

type assignment struct {
	field  *event.Path
	value  *expr.Program
	merges bool // the value is an object, whose members are set
}

// NewAssignments compiles assignments.
func NewAssignments(assignments []config.Assignment, layout *event.Layout, zones event.Zones) (*Assignments, error) {
	times, err := eventtime.NewParser("", zones.Local)
	if err != nil {
		return nil, err
	}
	set := &Assignments{times: times}
	for _, a := range assignments {
		value, err := expr.CompileIn(a.Expression, layout, zones)
		if err != nil {
			return nil, err
		}
		set.assignments = append(set.assignments, assignment{field: layout.Path(a.Field), value: value, merges: a.Field == config.WholeEvent})
	}
	return set, nil
}

// Assign applies the assignments to one event.
func (s *Assignments) Assign(e *event.Event, lookup expr.Lookup) error {
	for _, a := range s.assignments {
		value, err := a.value.Value(e, lookup)
		switch {
		case err != nil:
		case a.merges:
			err = Merge(e, value)
		case a.field.String() == timeField:
			e.Time, err = s.times.Parse(value)
		default:
			err = e.Set(a.field, value)
		}
		if err != nil && a.merges {
			return fmt.Errorf("%q: %w", config.WholeEvent, err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.field, err)
		}
	}
	return nil
}

// ReshapeAt does to a shape what Assign does to events. The settings' paths start with prefix.
func (s *Assignments) ReshapeAt(shapes *scope.Scope, prefix string) {
	var set []string
	for _, a := range s.assignments {
		field := a.field.String()
		if a.merges {
			shapes.Merge(prefix+field, a.value, set)
			set = append(set, field)
			continue
		}
		if a.field.EditsRecord() {
			shapes.Evaluate(prefix+field, a.value)
			continue
		}
		shapes.Assign(prefix+field, field, a.value, set)
		set = append(set, field)
	}
}
