package rules

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/rules/recall"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// Remembering is the step where it can have state. It is an operator.Sleeper, which sleeps
// while neither its settings nor a rule need state. Awake, it holds every event, and all
// the rules meet that together once it has been counted.
type Remembering struct{ *Rules }

// Wake returns the form of the step that can have state.
func (r *Rules) Wake() Remembering { return Remembering{r} }

// Remembers reports whether the step needs state, with the rules that it has now.
func (r *Rules) Remembers() bool {
	return config.AlwaysRemembers(r.compiler.settings) || r.book.Latest().Index.demand != nil
}

// Forbid has the step refuse, from now on, the rules that remember. The reason completes
// "the step would need state, and".
func (r *Rules) Forbid(reason string) { r.compiler.obstacle.Store(&reason) }

// mayBeIncomplete reports whether an output with fixed columns should have one for IncompleteField.
func (r *Rules) mayBeIncomplete() bool {
	env := r.compiler.env
	return r.Remembers() && (r.live || env.Resumable || r.compiler.settings.History != nil || env.MaxLateLimit() != config.NeverLate)
}

// ReadHistory implements operator.HistoryReader.
func (r *Rules) ReadHistory(shapes *scope.Scope) {
	shapes.Read("key", r.memory.Fields...)
	for _, rule := range r.book.Latest().Rules {
		rule.Compiled.memory.readNames(shapes)
	}
}

// UsesEventTime implements operator.Stateful.
func (Remembering) UsesEventTime() bool { return true }

// Partitioning implements operator.Keyed.
func (r Remembering) Partitioning() []string { return r.memory.Partitioning() }

// AppendKey implements operator.Keyed.
func (r Remembering) AppendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	return r.memory.AppendKey(dst, e)
}

// ShareOf implements operator.Divider.
func (r Remembering) ShareOf(entry state.Entry, groups state.GroupRange) (share state.Entry, ok bool) {
	return r.memory.ShareOf(entry, groups)
}

// Asleep implements operator.Sleeper.
func (r Remembering) Asleep(tables *catalog.Tables) bool { return r.memory.Asleep(r.demandIn(tables)) }

func (r *Rules) demandIn(tables *catalog.Tables) *recall.Demand {
	return r.book.In(tables).Index.demand.recalled()
}

// Apply implements operator.Step.
func (r Remembering) Apply(tables *catalog.Tables, events []*event.Event) {
	demand := r.demandIn(tables)
	if r.memory.Asleep(demand) {
		r.memory.Miss(events)
		r.Rules.Apply(tables, events)
		return
	}
	for _, e := range events {
		r.memory.Hold(e, demand, tables.Lookup)
	}
}

// Open implements operator.Stateful.
func (r Remembering) Open(ctx *operator.Context) (operator.Instance, error) {
	return r.memory.Open(ctx, &judge{pass{step: r.Rules}}, r.Remembers())
}

// judge implements recall.Judge.
type judge struct{ pass pass }

func (j *judge) Demand(tables *catalog.Tables) *recall.Demand {
	j.pass.begin(j.pass.step.book.In(tables), tables.Lookup)
	return j.pass.edition.Index.demand.recalled()
}

func (j *judge) Judge(e *event.Event, answers *recall.Answers) {
	j.pass.step.book.Count(1, j.pass.judge(e, answers))
}

// Standby is the step where it can have state only after a new start.
type Standby struct {
	*Rules
	id string
}

// StandBy returns that form of the step, which has this ID.
func (r *Rules) StandBy(id string) Standby { return Standby{r, id} }

// Apply implements operator.Step. It stops the run at the first event that meets a rule that remembers.
func (s Standby) Apply(tables *catalog.Tables, events []*event.Event) {
	if s.demandIn(tables) == nil {
		s.Rules.Apply(tables, events)
		return
	}
	for _, e := range events {
		e.Fail(&event.FatalError{Err: &operator.StageError{ID: s.id}})
	}
}
