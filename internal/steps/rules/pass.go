package rules

import (
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/expr"
	"example.com/garnish/internal/rulebook"
	"example.com/garnish/internal/step"
)

var noIDs = []byte("[]")

// pass takes one batch's events through one edition of the rules.
type pass struct {
	step    *Rules
	edition *rulebook.Edition[rule, index]
	lookup  expr.Lookup

	layout  *event.Layout
	mirrors *event.Batch // of layout; nil if conditions read the events themselves

	candidates, holding, fired []int32
	taken                      []string // the fields that rules have set in this event
	fatal                      error    // a failure that is no rule's fault
}

func (p *pass) begin(edition *rulebook.Edition[rule, index], lookup expr.Lookup) {
	p.edition, p.lookup = edition, lookup
	if layout := edition.Index.layout; layout != p.layout {
		if p.layout, p.mirrors = layout, nil; layout != nil {
			p.mirrors = event.NewBatch(layout)
		}
	}
}

// apply leaves the rules that fired in p.fired. Every condition is evaluated
// before any rule leaves a mark on the event.
func (p *pass) apply(e *event.Event) error {
	p.holding, p.fired, p.taken, p.fatal = p.holding[:0], p.fired[:0], p.taken[:0], nil
	seen := e
	if p.mirrors != nil {
		p.mirrors.Reset()
		seen = p.mirrors.Mirror(e)
	}
	for _, n := range p.edition.Index.Candidates(seen, &p.candidates) {
		if !p.holds(n, seen) {
			continue
		}
		if !p.step.firstOnly {
			p.holding = append(p.holding, n)
		} else if p.fire(n, e) {
			break
		}
	}
	for _, n := range p.holding {
		p.fire(n, e)
	}
	if p.fatal != nil {
		return p.fatal
	}
	return p.conclude(e)
}

// holds counts a failure only on an event that passes all the rule's guards, so
// the counts do not depend on which of them the index has chosen.
func (p *pass) holds(n int32, e *event.Event) bool {
	if holds, sure := p.edition.Index.conditions.Decide(n, e); sure {
		return holds && p.edition.Rules[n].Compiled.validAt(e.Time)
	}
	r := &p.edition.Rules[n].Compiled
	if !r.validAt(e.Time) {
		return false
	}
	holds, err := r.when.Bool(e, p.lookup)
	if err != nil && !slices.ContainsFunc(r.guards, func(g expr.Guard) bool { return !g.Admits(e) }) {
		p.fail(n, e, fmt.Errorf("when: %w", err))
	}
	return holds
}

// validAt is false for an event with no time, unless the rule has no bounds.
func (r *rule) validAt(at event.Time) bool {
	return r.from <= at && (r.until == event.MaxTime || at < r.until && at != event.NoTime)
}

func (p *pass) fail(n int32, e *event.Event, err error) {
	if _, fatal := errors.AsType[*step.FatalError](err); fatal {
		p.fatal = err
	} else {
		p.edition.Failed(n, e.Place, err)
	}
}

// fire sets the fields that no earlier rule has set: all of them, or none.
func (p *pass) fire(n int32, e *event.Event) bool {
	set, earlier := p.edition.Rules[n].Compiled.set, p.taken
	var before []byte
	if len(set) > 1 {
		before = e.JSON()
	}
	for _, a := range set {
		field := a.field.String()
		if slices.ContainsFunc(earlier, func(taken string) bool { return overlap(taken, field) }) {
			continue
		}
		value, err := a.value.Value(e, p.lookup)
		if err == nil {
			err = e.Set(a.field, value)
		}
		if err != nil {
			if len(p.taken) > len(earlier) {
				_ = e.Load(before) // it is the event's own text
			}
			p.taken = earlier
			p.fail(n, e, fmt.Errorf("set.%s: %w", field, err))
			return false
		}
		p.taken = append(p.taken, field)
	}
	p.fired = append(p.fired, n)
	return true
}

// conclude lists the rules that fired. The first that drops or routes decides the
// event's fate.
func (p *pass) conclude(e *event.Event) error {
	if len(p.fired) == 0 {
		return e.Set(p.step.into, noIDs)
	}
	ids := append(e.Arena().Tail(), '[')
	for _, n := range p.fired {
		p.edition.Hit(n)
		r := p.edition.Rules[n]
		switch ids = append(event.AppendComma(ids), r.JSON...); {
		case e.Fate != event.Active:
		case r.Compiled.drop:
			e.Fate = event.Dropped
		case r.Compiled.route != nowhere:
			e.Route(r.Compiled.route)
		}
	}
	return e.Set(p.step.into, e.Arena().Keep(append(ids, ']')))
}
