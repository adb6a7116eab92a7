package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/steps/rules/ruleindex"
)

var noIDs = []byte("[]")

// pass takes one batch's events through one edition of the rules.
type pass struct {
	step    *Rules
	edition *rulebook.Edition[rule, index]
	lookup  expr.Lookup

	layout  *event.Layout
	mirrors *event.Batch // of layout; nil if conditions read the events themselves

	mirrored []*event.Event
	search   ruleindex.Search

	holding, fired []int32
	hits           []int32   // those of earlier events too, until they are counted
	taken          []string  // the fields that rules have set in this event
	failures       []failure // on this event

	recollection // of this event; unused unless some rule remembers

	unsampled int // how many more events to leave out of the sample
}

// failure is an error in one of a rule's expressions.
type failure struct {
	rule int32
	err  error
}

func (p *pass) begin(edition *rulebook.Edition[rule, index], lookup expr.Lookup) {
	p.edition, p.lookup = edition, lookup
	if layout := edition.Index.layout; layout != p.layout {
		p.layout, p.mirrors = layout, nil
		if layout != nil {
			p.mirrors = event.NewBatch(layout)
		}
	}
}

const (
	// groupSize is how many events are looked up in the index together.
	groupSize = 64
	// enoughHits are counted without waiting for the end of the batch.
	enoughHits = 1024
)

// applyAll returns for how many of the events a rule fired.
func (p *pass) applyAll(events []*event.Event) (matched int) {
	p.unsampled = p.step.recent.offer(events, p.unsampled)
	for group := range slices.Chunk(events, groupSize) {
		seen := p.mirror(group)
		p.search.Run(p.edition.Index.Index, seen)
		p.edition.Index.warm(p.search.Found())
		for i, e := range group {
			if err := p.apply(e, seen[i], p.search.Candidates(i)); err != nil {
				e.Fail(err)
			} else if len(p.fired) > 0 {
				matched++
			}
			if len(p.hits) >= enoughHits {
				p.countHits()
			}
		}
	}
	p.countHits()
	return matched
}

func (p *pass) countHits() {
	p.edition.CountHits(p.hits)
	p.hits = p.hits[:0]
}

// mirror returns the events as conditions see them.
func (p *pass) mirror(events []*event.Event) []*event.Event {
	if p.mirrors == nil {
		return events
	}
	p.mirrors.Reset()
	p.mirrored = p.mirrored[:0]
	for _, e := range events {
		p.mirrored = append(p.mirrored, p.mirrors.Mirror(e))
	}
	return p.mirrored
}

// apply leaves the rules that fired in p.fired. Every condition is evaluated
// before any rule leaves a mark on the event.
func (p *pass) apply(e, seen *event.Event, candidates []int32) error {
	p.holding = p.holding[:0]
	p.fired = p.fired[:0]
	p.taken = p.taken[:0]
	p.failures = p.failures[:0]
	for _, n := range candidates {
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
	if len(p.failures) > 0 {
		if err := p.noteFailures(e); err != nil {
			return err
		}
	}
	if p.answers != nil {
		if err := p.markIncomplete(e); err != nil {
			return err
		}
	}
	return p.conclude(e)
}

// holds counts a failure only on an event that passes all the rule's guards, so
// the counts do not depend on which of them the index has chosen.
func (p *pass) holds(n int32, e *event.Event) bool {
	if p.remembers(n) {
		e = p.withAggregates(n, e)
	}
	if e == nil {
		return false
	}
	if holds, sure := p.edition.Index.conditions.Decide(n, e); sure {
		return holds && p.edition.Index.actions[n].validAt(e.Time)
	}
	r := &p.edition.Rules[n].Compiled
	if !r.validAt(e.Time) {
		return false
	}
	holds, err := r.when.Bool(e, p.lookup)
	if err != nil && r.admits(e) {
		p.failures = append(p.failures, failure{n, fmt.Errorf("when: %w", err)})
	}
	return holds
}

// validAt is false for an event with no time, unless the rule has no bounds.
func (r *effect) validAt(at event.Time) bool {
	return r.from <= at && (r.until == event.MaxTime || at < r.until && at != event.NoTime)
}

// admits reports whether an event passes all the rule's guards.
func (r *rule) admits(e *event.Event) bool {
	return !slices.ContainsFunc(r.guards, func(g expr.Guard) bool { return !g.Admits(e) })
}

// decides reports whether the rule says where an event goes.
func (r *effect) decides() bool { return r.drop || r.route != nowhere }

// noteFailures returns an error if the event cannot go on: a rule that might have
// routed or dropped it has failed, or the failure is no rule's fault.
func (p *pass) noteFailures(e *event.Event) (first error) {
	for _, f := range p.failures {
		if _, fatal := errors.AsType[*event.FatalError](f.err); fatal {
			return f.err
		}
		if p.edition.Index.actions[f.rule].decides() {
			first = cmp.Or(first, p.edition.Failed(f.rule, e.Place, f.err))
		} else {
			first = cmp.Or(first, p.edition.Skip(f.rule, e, f.err))
		}
	}
	return first
}

// fire sets the fields that no earlier rule has set: all of them, or none.
func (p *pass) fire(n int32, e *event.Event) bool {
	set, earlier := p.edition.Index.actions[n].set, p.taken
	var before []byte
	message := e.Message
	if len(set) > 1 {
		before = e.JSON()
	}
	for i := range set {
		if err := p.assign(n, &set[i], e, earlier); err != nil {
			if i > 0 {
				_ = e.Load(before) // it is the event's own text
				e.Message = message
			}
			p.taken = earlier
			p.failures = append(p.failures, failure{n, fmt.Errorf("set.%s: %w", set[i].field, err)})
			return false
		}
	}
	p.fired = append(p.fired, n)
	return true
}

// conclude lists the rules that fired. The first that drops or routes decides the
// event's fate.
func (p *pass) conclude(e *event.Event) error {
	p.hits = append(p.hits, p.fired...)
	ids := noIDs
	for i, n := range p.fired {
		a := &p.edition.Index.actions[n]
		switch i {
		case 0:
			ids = a.listed
		case 1:
			ids = append(e.Arena().Tail(), ids...)
			fallthrough
		default:
			ids = append(append(ids[:len(ids)-1], ','), a.listed[1:]...)
		}
		switch {
		case e.Fate != event.Active:
		case a.drop:
			e.Fate = event.Dropped
		case a.route != nowhere:
			e.Route(int(a.route))
		}
	}
	if len(p.fired) > 1 {
		ids = e.Arena().Keep(ids)
	}
	if err := p.step.list(e, ids); err != nil {
		return err
	}
	for i := 0; p.step.watch != nil && i < len(p.fired); i++ {
		p.step.watch(p.edition.Rules[p.fired[i]].JSON)
	}
	return nil
}
