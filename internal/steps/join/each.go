package join

import (
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// withinElement lets a key be written as "items.sku" as well as "sku".
func withinElement(fields []string, each string) []string {
	if each == "" {
		return fields
	}
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i] = strings.TrimPrefix(field, each+".")
	}
	return fields
}

// joinElements joins each element of an array as if it were an event. The event
// itself misses if any of them does, for the reason of the first.
func (j *Join) joinElements(s *scratch, view table.View, e *event.Event, p missMode) {
	err := j.loadElements(s, e)
	if err == nil {
		err = j.ask(s, view, s.members, p)
	}
	if err != nil {
		e.Fail(err)
		return
	}
	if len(s.members) == 0 {
		return
	}
	if slices.ContainsFunc(s.answers, func(a answer) bool { return a.held }) {
		e.Fate = event.Held
		return
	}
	j.tally.add(s.answers)

	outcome := &answer{reason: table.Hit}
	array := append(e.Arena().Tail(), '[')
	for i, member := range s.members {
		if j.place(member, &s.answers[i]) && outcome.reason == table.Hit {
			outcome = &s.answers[i]
		}
		if member.Fate == event.Failed {
			e.Fail(member.Err)
			return
		}
		array = member.AppendJSON(event.AppendComma(array))
	}
	err = e.Set(j.each, e.Arena().Keep(append(array, ']')))
	if err == nil {
		err = j.miss.Note(e, outcome.reason)
	}
	if err != nil {
		e.Fail(err)
	} else if outcome.reason != table.Hit {
		j.decideMiss(e, outcome)
	}
}

// loadElements fills s.members. An element that is not an object is its own
// key, and becomes an object with that one field.
func (j *Join) loadElements(s *scratch, e *event.Event) (err error) {
	array := e.Get(j.each)
	if !event.IsNull(array) && array[0] != '[' {
		return fmt.Errorf("%s is %s, not an array", j.each, event.KindOf(array))
	}
	s.elements.Reset()
	s.members = s.members[:0]
	for element := range event.Elements(array) {
		if element[0] != '{' {
			arena := &s.elements.Arena
			element, err = j.probes[0].fields[0].AppendWith(arena.Tail(), nil, element)
			if err != nil {
				return err
			}
			element = arena.Keep(element)
		}
		member := s.elements.Add()
		member.Time, member.Place = e.Time, e.Place
		if err := member.Load(element); err != nil {
			return err
		}
		s.members = append(s.members, member)
	}
	return nil
}
