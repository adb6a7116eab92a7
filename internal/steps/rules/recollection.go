package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/rules/recall"
)

// IncompleteField lists the ids of the rules whose windows lack events.
const IncompleteField = "_incomplete_rules"

// recollection gives a pass the aggregates of the current event. A rule's expressions
// read them as fields of a view: a mirror of the event, which is never written out.
type recollection struct {
	answers *recall.Answers // nil unless some rule remembers
	views   *event.Batch
	viewed  *event.Layout   // that of views
	view    *event.Event    // that conditions share, or nil until one needs it
	single  [1]*event.Event // the current event
}

// judge takes one event, with its aggregates, through the rules.
func (p *pass) judge(e *event.Event, answers *recall.Answers) (matched int) {
	if p.edition.Index.demand == nil {
		answers = nil
	}
	p.answers = answers
	p.view = nil
	if layout := cmp.Or(p.layout, p.step.compiler.env.Layout); layout != p.viewed {
		p.viewed = layout
		p.views = event.NewBatch(layout)
	}
	p.views.Reset()
	p.single[0] = e
	return p.applyAll(p.single[:])
}

func (p *pass) remembers(n int32) bool {
	return p.answers != nil && p.edition.Index.demand.needs[n] != nil
}

// withAggregates returns an event as a rule's condition sees it, or nil if the rule cannot fire.
func (p *pass) withAggregates(n int32, e *event.Event) *event.Event {
	own := p.edition.Index.demand.needs[n]
	if !p.answers.HasKey(own.query) {
		return nil
	}
	if p.answers.HasFailed(own.query) && !p.takesOperands(n, e) {
		return nil
	}
	if own.bounded >= 0 {
		value, known := p.answers.Roughly(own.query, own.bounded)
		if known && own.bounds.Excludes(value) {
			return nil
		}
	}
	if p.view == nil || own.isShadowed {
		p.view = p.views.Mirror(p.single[0])
	}
	p.show(own, p.view)
	return p.view
}

// takesOperands is for an event that some aggregate of the rule's key cannot take.
func (p *pass) takesOperands(n int32, e *event.Event) bool {
	r := &p.edition.Rules[n].Compiled
	_, err := r.memory.set.Read(e, p.lookup)
	if err != nil && r.validAt(e.Time) && r.admits(e) {
		p.failures = append(p.failures, failure{n, fmt.Errorf("compute.%w", err)})
	}
	return err == nil
}

// viewForSet returns an event as it now stands, with a rule's aggregates.
func (p *pass) viewForSet(n int32, e *event.Event) *event.Event {
	view := p.views.Mirror(e)
	p.show(p.edition.Index.demand.needs[n], view)
	return view
}

func (p *pass) show(own *need, view *event.Event) {
	for i, name := range own.names {
		if view.Set(name, p.answers.Value(own.query, own.aggregates[i])) != nil {
			_ = view.Set(name, event.Null) // it nests too deeply
		}
	}
}

// markIncomplete lists each rule that is in force for the event and whose window
// lacks events, whether or not it has fired.
func (p *pass) markIncomplete(e *event.Event) error {
	if p.answers.AreComplete() {
		return nil
	}
	ids := slices.Collect(event.Elements(e.Get(p.step.incomplete)))
	earlier := len(ids)
	for _, n := range p.edition.Index.demand.remembering {
		own := p.edition.Index.demand.needs[n]
		lacks := func(aggregate int) bool { return p.answers.IsIncomplete(own.query, aggregate) }
		if p.answers.HasKey(own.query) && p.edition.Index.actions[n].validAt(e.Time) && slices.ContainsFunc(own.aggregates, lacks) {
			ids = append(ids, p.edition.Rules[n].JSON)
		}
	}
	if len(ids) == earlier {
		return nil
	}
	p.step.memory.CountIncomplete()
	return e.Set(p.step.incomplete, fmt.Appendf(nil, "[%s]", bytes.Join(ids, []byte(","))))
}
