package aggregate

import (
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
)

// Set is the compiled aggregates of a step. It is safe for concurrent use.
type Set []Aggregate

// Aggregate is one compiled config.Compute.
type Aggregate struct {
	config.Compute
	Function Function
	Label    []byte // the name as a JSON string

	zone    *time.Location // of times with no offset
	of      *event.Path
	special *expr.Program // in place of a path, for what is not a field
	where   *expr.Program
}

// Compile compiles checked settings for events that have the layout.
func Compile(computes []config.Compute, layout *event.Layout) (Set, error) {
	set := make(Set, len(computes))
	for i, c := range computes {
		a := Aggregate{Compute: c, Function: Named(c.Fn), Label: event.AppendString(nil, c.Name), zone: layout.Zones.Of(true)}
		var err error
		if c.Of == "_time" || c.Of == "_input" {
			a.special, err = expr.Compile(c.Of, layout)
		} else if c.Of != "" {
			a.of = layout.Path(c.Of)
		}
		if c.Where != "" && err == nil {
			a.where, err = expr.Compile(c.Where, layout)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		set[i] = a
	}
	return set, nil
}

// Read returns an event's operands: for each aggregate a field (see wire.CutField),
// which is nil if it skips the event. They last as long as the event.
func (s Set) Read(e *event.Event, lookup expr.Lookup) ([]byte, error) {
	var few [16][]byte
	values := few[:0]
	for i := range s {
		value, err := s[i].value(e, lookup)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s[i].Name, err)
		}
		values = append(values, value)
	}
	arena := e.Arena() // only now, since expressions use it too
	operands := arena.Tail()
	for i, value := range values {
		start := len(operands)
		operands = append(operands, 0)
		if s[i].Function.skips(value) {
			continue
		}
		var err error
		operands, err = s[i].Function.appendOperand(operands, value, s[i].zone)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", s[i].Name, s[i].Of, err)
		}
		if size := len(operands) - start; size < 0x80 {
			operands[start] = byte(size)
		} else {
			operands = wire.AppendField(operands[:start], slices.Clone(operands[start+1:]))
		}
	}
	return arena.Keep(operands), nil
}

var anyValue = []byte("true")

func (a *Aggregate) value(e *event.Event, lookup expr.Lookup) ([]byte, error) {
	if a.where != nil {
		if holds, err := a.where.Bool(e, lookup); err != nil {
			return nil, fmt.Errorf("where: %w", err)
		} else if !holds {
			return nil, nil
		}
	}
	switch {
	case a.of != nil:
		return e.Get(a.of), nil
	case a.special != nil:
		return a.special.Value(e, lookup)
	}
	return anyValue, nil
}

// ReadsField reports whether Of names a field of the events.
func (a *Aggregate) ReadsField() bool { return a.of != nil }

// Shape returns the shape of the aggregate's result over events of some shape.
func (a *Aggregate) Shape(events *shape.Shape) *shape.Shape {
	if of := events.Find(a.Of); of != nil && (a.Function == First || a.Function == Last) {
		return of.Clone()
	}
	return shape.Cell()
}
