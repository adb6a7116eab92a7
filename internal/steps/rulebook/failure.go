package rulebook

import (
	"fmt"

	"example.com/garnish/internal/data/event"
)

// ErrorsField lists the ids of the rules and patterns that an event went on without.
const ErrorsField = "_rule_errors"

// Failed counts an event on which one of Rules failed, and returns the error with the rule's name.
func (e *Edition[R, I]) Failed(rule int32, at event.Place, err error) error {
	e.tallies[rule].errors.add(fmt.Errorf("%s: %w", at, err))
	return fmt.Errorf("%s %q: %w", e.book.kind.Noun, e.Rules[rule].ID, err)
}

// Skip is Failed for an event that goes on. It lists the rule in the event's
// ErrorsField, and logs its first failure.
func (e *Edition[R, I]) Skip(rule int32, on *event.Event, err error) error {
	err = e.Failed(rule, on.Place, err)
	failed := e.Rules[rule]
	if e.lender == nil && !failed.warned.Swap(true) {
		e.book.warner.Warnf(fmt.Sprint(e.book.step, failed.digest), "%s: %v; such events go on without it, and list it in %s", on.Place, err, ErrorsField)
	}
	earlier := on.Get(e.book.errors)
	ids := append(on.Arena().Tail(), '[')
	for id := range event.Elements(earlier) {
		ids = append(append(ids, id...), ',')
	}
	return on.Set(e.book.errors, on.Arena().Keep(append(append(ids, failed.JSON...), ']')))
}
