// Package rules is the step that applies the rules in a table.
package rules

import (
	"slices"
	"sync"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// Rules is the rules step.
type Rules struct {
	book      *rulebook.Book[rule, index]
	names     *names
	into      *event.Path
	listing   listing
	firstOnly bool
	live      bool
	recent    *sample
	passes    sync.Pool
}

// New builds the step. name is what the summary calls it.
func New(name string, cfg *config.Rules, env *operator.Env) (operator.Step, error) {
	c := &compiler{env: env, recent: new(sample), into: cfg.Into, names: newNames(env.Table(cfg.Table).Spec)}
	r := &Rules{
		book: rulebook.New(name, env.Table(cfg.Table), env, c.kind()), names: c.names, listing: listingOf(env.Pipeline, cfg),
		into: env.Layout.Path(cfg.Into), firstOnly: cfg.Match == "first", live: config.Live(env.Pipeline), recent: c.recent,
	}
	r.passes.New = func() any { return &pass{step: r} }
	return r, nil
}

// Apply implements operator.Step.
func (r *Rules) Apply(tables *catalog.Tables, events []*event.Event) {
	p := r.passes.Get().(*pass)
	defer r.passes.Put(p)
	p.begin(r.book.In(tables), tables.Lookup)
	r.book.Count(len(events), p.applyAll(events))
}

// Reshape implements operator.Step. It goes by the rules that are there at the start.
func (r *Rules) Reshape(shapes *scope.Scope) error {
	r.names.settle(shapes, r.live)
	rules := r.book.Latest().Rules
	routes := map[int]bool{}
	r.names.readAll(shapes, rules)
	if r.listing == guarding {
		if err := shapes.Claim(shapes.Events, r.into.String()); err != nil {
			return err
		}
	}
	for _, rule := range rules {
		for _, a := range rule.Compiled.set {
			shapes.Events.Put(a.field.String(), shape.Cell(), false)
		}
		if rule.Compiled.route != nowhere {
			routes[int(rule.Compiled.route)] = true
		}
	}
	shapes.Events.Put(r.into.String(), shape.Cell(), shapes.Certain)
	if r.live || slices.ContainsFunc(rules, func(r *rulebook.Rule[rule]) bool { return !r.Compiled.decides() }) {
		shapes.Events.Put(rulebook.ErrorsField, shape.Cell(), false)
	}
	if len(rules) == 0 {
		shapes.Events.Blur()
	}
	shapes.Events.Open() // tomorrow's rules may set any field
	for output := range routes {
		shapes.Outputs[output].Merge(shapes.Events)
	}
	return nil
}

// Meanings returns a digest of what each rule in the tables means, by its id.
func (r *Rules) Meanings(tables *catalog.Tables) map[string]string {
	return r.book.In(tables).Meanings()
}

// Report implements operator.Reporter.
func (r *Rules) Report(summary *report.Summary) { r.book.Report(summary) }
