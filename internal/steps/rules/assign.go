package rules

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/intake"
)

// assignment is one entry of a rule's set.
type assignment struct {
	field    *event.Path
	constant []byte // value's result, if that is always the same
	value    *expr.Program
	merges   bool // the value is an object, whose members are set
}

// fields returns those that the assignment sets, as far as they are known beforehand.
func (a *assignment) fields() (names []string, known bool) {
	if a.merges {
		return a.value.Members()
	}
	return []string{a.field.String()}, true
}

// evaluate reads seen, which is e or a mirror of it. The value lasts as long as e.
func (a *assignment) evaluate(e, seen *event.Event, lookup expr.Lookup) ([]byte, error) {
	if a.constant != nil {
		return a.constant, nil
	}
	value, err := a.value.Value(seen, lookup)
	if err == nil && seen != e {
		value = e.Arena().Copy(value)
	}
	return value, err
}

func (a *assignment) put(e *event.Event, value []byte) error {
	if a.merges {
		return intake.Merge(e, value)
	}
	return e.Set(a.field, value)
}

func isAmong(field string, taken []string) bool {
	return slices.ContainsFunc(taken, func(other string) bool { return overlap(other, field) })
}

// assign leaves be the fields that earlier rules have taken, and adds those that it sets to p.taken.
func (p *pass) assign(n int32, a *assignment, e *event.Event, earlier []string) error {
	if !a.merges && isAmong(a.field.String(), earlier) {
		return nil
	}
	seen := e
	if a.constant == nil && p.remembers(n) {
		seen = p.viewForSet(n, e)
	}
	value, err := a.evaluate(e, seen, p.lookup)
	switch {
	case err != nil:
	case !a.merges:
		p.taken = append(p.taken, a.field.String())
	case !event.IsNull(value) && value[0] == '{':
		value, err = p.takeMembers(e, value, earlier)
	}
	if err != nil {
		return err
	}
	return a.put(e, value)
}

// takeMembers returns an object without the members that earlier rules have taken.
func (p *pass) takeMembers(e *event.Event, object []byte, earlier []string) ([]byte, error) {
	free := append(e.Arena().Tail(), '{')
	for name, value := range event.Members(object) {
		field := string(event.Text(name))
		if into := p.step.into.String(); overlap(field, into) {
			return nil, fmt.Errorf("the object has %s, and the step puts the ids of the rules in %s; leave that member out, or give the step another into", field, into)
		}
		if !isAmong(field, earlier) {
			free = event.AppendMember(free, name, value)
			p.taken = append(p.taken, field)
		}
	}
	return e.Arena().Keep(append(free, '}')), nil
}
