package rules

import (
	"cmp"

	"example.com/garnish/internal/base/prefetch"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/steps/rules/ruleindex"
)

// index finds the rules that an event can meet. It has its own copy, in a few
// arrays, of all that the commonest rules need: compiled one by one, they lie all
// over the heap, and each pointer that an event follows is a cache miss.
type index struct {
	*ruleindex.Index
	conditions *expr.Conditions
	actions    []action // by rule
	// layout is nil if the pipeline's own has every field that conditions name.
	layout *event.Layout
	// demand is nil unless some rule remembers.
	demand *demand
}

// packedBytes is about what the index takes for its copy of an action, or of an assignment.
const packedBytes = 128

type action struct {
	effect
	listed []byte // the rule's id, alone in a JSON array
}

func (c *compiler) index(rules []*rulebook.Rule[rule]) index {
	guards := make([][]expr.Guard, len(rules))
	conditions := make([]*expr.Program, len(rules))
	for i, r := range rules {
		guards[i], conditions[i] = r.Compiled.guards, r.Compiled.when
	}
	if c.wider != nil && c.wider.Len() > cmp.Or(c.published, c.env.Layout).Len() {
		c.published = c.wider.Clone()
	}
	return index{
		Index: ruleindex.New(guards), conditions: expr.NewConditions(conditions), actions: packActions(rules),
		layout: c.published, demand: c.demandOf(rules),
	}
}

// warm starts to fetch what the first rule of each list needs.
func (x *index) warm(lists [][]int32) {
	for _, list := range lists {
		if len(list) > 0 {
			x.conditions.Warm(list[0])
			prefetch.Value(&x.actions[list[0]])
		}
	}
}

func packActions(rules []*rulebook.Rule[rule]) []action {
	const maxCopiedBytes = 64
	count := 0
	for _, r := range rules {
		count += len(r.Compiled.set)
	}
	actions := make([]action, len(rules))
	assignments := make([]assignment, 0, count)
	fields := map[string]*event.Path{}
	texts := new(event.Arena)
	for i, r := range rules {
		actions[i] = action{r.Compiled.effect, texts.Keep(append(append(append(texts.Tail(), '['), r.JSON...), ']'))}
		first := len(assignments)
		for _, a := range r.Compiled.set {
			a.field = cmp.Or(fields[a.field.String()], a.field)
			fields[a.field.String()] = a.field
			if a.constant != nil && len(a.constant) <= maxCopiedBytes {
				a.constant = texts.Copy(a.constant)
			}
			assignments = append(assignments, a)
		}
		actions[i].set = assignments[first:]
	}
	return actions
}
