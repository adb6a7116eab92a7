package aggregate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/decimal"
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

	zone   *time.Location // of times with no offset
	of, by field
	where  *expr.Program
	share  decimal.Decimal // P, as it was written
}

// Compile compiles checked settings for events that have the layout.
func Compile(computes []config.Compute, layout *event.Layout) (Set, error) {
	set := make(Set, len(computes))
	for i, c := range computes {
		a := Aggregate{Compute: c, Function: Named(c.Fn, c.HalfLife), Label: event.AppendString(nil, c.Name), zone: layout.Zones.Of(true)}
		var ofErr, byErr, whereErr error
		a.of, ofErr = compileField(c.Of, layout)
		a.by, byErr = compileField(c.By, layout)
		if c.Where != "" {
			a.where, whereErr = expr.Compile(c.Where, layout)
		}
		if err := cmp.Or(ofErr, byErr, whereErr); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		if c.P != nil {
			a.share = decimal.FromFloat(*c.P)
		}
		set[i] = a
	}
	return set, nil
}

// Read returns an event's operands: for each aggregate a field (see wire.CutField),
// which is nil if it skips the event. They last as long as the event.
func (s Set) Read(e *event.Event, lookup expr.Lookup) ([]byte, error) {
	var few [16]input
	inputs := few[:0]
	for i := range s {
		in, err := s[i].read(e, lookup)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s[i].Name, err)
		}
		inputs = append(inputs, in)
	}
	arena := e.Arena() // only now, since expressions use it too
	operands := arena.Tail()
	for i, in := range inputs {
		start := len(operands)
		operands = append(operands, 0)
		if s[i].Function.skips(in.value) {
			continue
		}
		var err error
		operands, err = s[i].appendOperand(operands, in.value, in.by)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", s[i].Name, cmp.Or(s[i].By, s[i].Of), err)
		}
		if size := len(operands) - start; size < 0x80 {
			operands[start] = byte(size)
		} else {
			operands = wire.AppendField(operands[:start], slices.Clone(operands[start+1:]))
		}
	}
	return arena.Keep(operands), nil
}

// input is what an aggregate reads of an event. Only top and bottom have by.
type input struct{ value, by []byte }

// read returns no value for an event that is left out.
func (a *Aggregate) read(e *event.Event, lookup expr.Lookup) (in input, err error) {
	if a.where != nil {
		if holds, err := a.where.Bool(e, lookup); err != nil {
			return in, fmt.Errorf("where: %w", err)
		} else if !holds {
			return in, nil
		}
	}
	in.value, err = a.of.read(e, lookup)
	if err != nil || !a.Function.ranks() {
		return in, err
	}
	in.by = in.value
	if a.By != "" {
		in.by, err = a.by.read(e, lookup)
	}
	if err != nil || Max.skips(in.by) {
		return input{}, err
	}
	return in, nil
}

// Shape returns the shape of the aggregate's result over events of some shape.
func (a *Aggregate) Shape(events *shape.Shape) *shape.Shape {
	result := shape.Cell()
	switch f := a.Function; {
	case a.N > 0, f == List && a.of.whole:
		*result.Element() = *a.operandShape(events)
	case f == First || f == Last || f.ranks():
		result = a.operandShape(events)
	}
	return result
}

func (a *Aggregate) operandShape(events *shape.Shape) *shape.Shape {
	if a.of.whole {
		whole := events.Clone()
		whole.Remove(config.Revision)
		return whole
	}
	if of := events.Find(a.Of); of != nil {
		return of.Clone()
	}
	return shape.Cell()
}
