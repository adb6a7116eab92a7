// Package edit has the small steps that need no table and no state: set,
// remove, filter, explode, route and copy.
package edit

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
)

// Set gives fields the values of expressions, in order.
type Set struct{ *intake.Assignments }

// NewSet compiles assignments.
func NewSet(assignments []config.Assignment, layout *event.Layout, zones event.Zones) (*Set, error) {
	compiled, err := intake.NewAssignments(assignments, layout, zones)
	if err != nil {
		return nil, err
	}
	return &Set{compiled}, nil
}

// Apply implements operator.Step.
func (s *Set) Apply(tables *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		if err := s.Assign(e, tables.Lookup); err != nil {
			e.Fail(err)
		}
	}
}

// Reshape implements operator.Step.
func (s *Set) Reshape(shapes *scope.Scope) error {
	s.ReshapeAt(shapes, "")
	return nil
}
