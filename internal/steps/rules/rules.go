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
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/steps/rules/recall"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// Rules is the rules step, without state. Remembering and Standby are its other forms.
type Rules struct {
	book      *rulebook.Book[rule, index]
	names     *names
	into      *event.Path
	listing   listing
	firstOnly bool
	live      bool
	recent    *sample
	passes    sync.Pool
	watch     func(id []byte)

	compiler   *compiler
	incomplete *event.Path
	memory     *recall.Step
}

// New builds the step. name is what the summary calls it.
func New(name string, cfg *config.Rules, env *operator.Env) (operator.Step, error) {
	c := &compiler{env: env, recent: new(sample), settings: cfg, names: newNames(env.Table(cfg.Table).Spec), pool: features.NewPool(name, cfg, env)}
	r := &Rules{
		book: rulebook.New(name, env.Table(cfg.Table), env, c.kind()), names: c.names, listing: listingOf(env.Pipeline, cfg),
		into: env.Layout.Path(cfg.Into), firstOnly: cfg.Match == "first", live: config.Live(env.Pipeline), recent: c.recent,
		compiler: c, incomplete: env.Layout.Path(IncompleteField), memory: recall.New(name, cfg, c.pool, env),
	}
	r.passes.New = func() any { return &pass{step: r} }
	return r.Wake(), nil
}

// Of returns the step of rules that a step is a form of, or nil.
func Of(step operator.Step) *Rules {
	form, ok := step.(interface{ plain() *Rules })
	if !ok {
		return nil
	}
	return form.plain()
}

func (r *Rules) plain() *Rules { return r }

// Watch has the id of each rule that fires passed to a function. It is called before the first event.
func (r *Rules) Watch(fired func(id []byte)) { r.watch = fired }

// Apply implements operator.Step.
func (r *Rules) Apply(tables *catalog.Tables, events []*event.Event) {
	p := r.passes.Get().(*pass)
	defer r.passes.Put(p)
	p.begin(r.book.In(tables), tables.Lookup)
	r.book.Count(len(events), p.applyAll(events))
}

// Reshape implements operator.Step. It goes by the rules that are there at the start.
func (r *Rules) Reshape(shapes *scope.Scope) error {
	shapes.Read("key", r.memory.Fields...)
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
			fields, known := a.fields()
			for _, field := range fields {
				shapes.Events.Put(field, shape.Cell(), false)
			}
			if !known {
				shapes.Events.Blur()
			}
		}
		if rule.Compiled.route != nowhere {
			routes[int(rule.Compiled.route)] = true
		}
	}
	shapes.Events.Put(r.into.String(), shape.Cell(), shapes.Certain)
	if r.live || slices.ContainsFunc(rules, func(r *rulebook.Rule[rule]) bool { return !r.Compiled.decides() }) {
		shapes.Events.Put(rulebook.ErrorsField, shape.Cell(), false)
	}
	if r.mayBeIncomplete() {
		shapes.Events.Put(IncompleteField, shape.Cell(), false)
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
func (r *Rules) Report(summary *report.Summary) {
	r.book.Report(summary)
	if r.Remembers() {
		r.compiler.pool.Report(summary)
	}
}
