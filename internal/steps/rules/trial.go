package rules

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
)

// enoughFailures convict a rule that concerns only some of the recent events. Fewer
// may just be odd events.
const enoughFailures = 5

var errNoTables = errors.New("a trial has no tables")

func noTables(*event.Event, string, []byte) ([]byte, error) { return nil, errNoTables }

// trial is how one part of a rule fared on the recent events that reached it.
type trial struct {
	reached, failed int
	first           error
}

func (t *trial) note(at event.Place, err error) {
	t.reached++
	if err != nil && !errors.Is(err, errNoTables) {
		t.failed++
		t.first = cmp.Or(t.first, fmt.Errorf("%s: %w", at, err))
	}
}

func (t *trial) verdict(events int) error {
	if t.failed == 0 || t.failed < t.reached || t.failed < min(events, enoughFailures) {
		return nil
	}
	return fmt.Errorf("it fails on all the recent events that it was tried on (%d), such as %w", t.failed, t.first)
}

// try refuses a rule whose condition, or whose set, fails on all recent events that reach it.
func (c *compiler) try(r *rule) error {
	if c.recent.isEmpty() {
		return nil
	}
	var operands, when, set trial
	events := 0
	c.recent.each(c.trialBatch(), func(e *event.Event) {
		events++
		if !r.admits(e) {
			return
		}
		if r.memory != nil {
			operands.note(e.Place, r.memory.tryOperands(e))
			when.note(e.Place, r.tryWithStandIns(e))
			return
		}
		holds, err := r.when.Bool(e, noTables)
		if err != nil {
			err = fmt.Errorf("when: %w", err)
		}
		when.note(e.Place, err)
		if holds {
			set.note(e.Place, r.trySet(e))
		}
	})
	return cmp.Or(operands.verdict(events), when.verdict(events), set.verdict(events))
}

// standIns are values of each kind that an aggregate may have.
var standIns = []string{"1", `"a"`, "[1]", "true", "{}", "null"}

func (m *memory) tryOperands(e *event.Event) error {
	if _, err := m.set.Read(e, noTables); err != nil {
		return fmt.Errorf("compute.%w", err)
	}
	return nil
}

// tryWithStandIns fails only if the condition does whatever the aggregates turn out to be.
func (r *rule) tryWithStandIns(e *event.Event) (first error) {
	for _, value := range standIns {
		for _, name := range r.memory.names {
			_ = e.Set(name, []byte(value)) // nothing is in the way of a top-level field
		}
		_, err := r.when.Bool(e, noTables)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, fmt.Errorf("when: %w", err))
	}
	return first
}

func (r *rule) trySet(e *event.Event) error {
	for i := range r.set {
		a := &r.set[i]
		value, err := a.evaluate(e, e, noTables)
		if err == nil {
			err = a.put(e, value)
		}
		if err != nil {
			return fmt.Errorf("set.%s: %w", a.field, err)
		}
	}
	return nil
}

// trialBatch returns a batch whose layout has the fields of every rule so far.
func (c *compiler) trialBatch() *event.Batch {
	layout := cmp.Or(c.wider, c.env.Layout)
	if c.trials == nil || c.trialFields != layout.Len() {
		c.trials = event.NewBatch(layout.Clone())
		c.trialFields = layout.Len()
	}
	return c.trials
}
