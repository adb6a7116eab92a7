package rules

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/steps/rules/recall"
)

// demand is all that the rules of an edition remember. Rules with one key share a
// query, and those with the same aggregate share that.
type demand struct {
	recall.Demand
	needs       []*need // by rule; nil for a plain one
	remembering []int32 // the others
}

// need is where a rule finds its aggregates.
type need struct {
	*memory
	query      int
	aggregates []int // by name: its place in the query
	// isShadowed says that the condition reads a field that has the name of another rule's aggregate.
	isShadowed bool
	// bounded is the aggregate that must be within bounds for the rule to fire, or -1.
	bounded int
	bounds  expr.Range
}

func (n *need) findBounds(when *expr.Program) {
	var names []string
	for i := range n.set {
		names = append(names, n.set[i].Name)
	}
	n.bounded = -1
	if bounds, ok := when.RangeOf(names); ok {
		n.bounded = n.aggregates[slices.Index(names, bounds.Field)]
		n.bounds = bounds
	}
}

// draftQuery gathers the aggregates of one key.
type draftQuery struct {
	number int
	key    []string
	set    aggregate.Set
	places map[string]int // in set, by name
}

func (q *draftQuery) add(a aggregate.Aggregate) (place int) {
	a.Name = features.AggregateName(a.Compute)
	place, known := q.places[a.Name]
	if !known {
		place = len(q.set)
		q.places[a.Name] = place
		a.Label = event.AppendString(nil, a.Name)
		q.set = append(q.set, a)
	}
	return place
}

func (c *compiler) demandOf(rules []*rulebook.Rule[rule]) *demand {
	if !slices.ContainsFunc(rules, func(r *rulebook.Rule[rule]) bool { return r.Compiled.memory != nil }) {
		return nil
	}
	d := &demand{needs: make([]*need, len(rules))}
	drafts := map[string]*draftQuery{}
	names := map[string]bool{}
	for n, r := range rules {
		m := r.Compiled.memory
		if m == nil {
			continue
		}
		key := fmt.Sprintf("%q", m.key)
		if drafts[key] == nil {
			drafts[key] = &draftQuery{number: len(drafts), key: m.key, places: map[string]int{}}
		}
		own := &need{memory: m, query: drafts[key].number}
		for _, a := range m.set {
			own.aggregates = append(own.aggregates, drafts[key].add(a))
			names[a.Name] = true
		}
		own.findBounds(r.Compiled.when)
		d.needs[n] = own
		d.remembering = append(d.remembering, int32(n))
	}
	for _, n := range d.remembering {
		own := d.needs[n]
		own.isShadowed = slices.ContainsFunc(rules[n].Compiled.when.Fields(), func(field string) bool { return names[field] && !own.has(field) })
	}
	d.Queries = make([]*features.Query, len(drafts))
	for _, draft := range drafts {
		d.Queries[draft.number] = c.pool.NewQuery(draft.key, draft.set)
	}
	return d
}

// recalled takes a nil demand.
func (d *demand) recalled() *recall.Demand {
	if d == nil {
		return nil
	}
	return &d.Demand
}
