// Package features is the step that adds rolling aggregates of a key's events.
//
// Each key has a series of its events, ordered by time and then by arrival. The
// newest lie in the key's one stored value; older ones in a tree whose branches
// carry summaries, so that a window of any length, asked for in any order, costs
// a few pages. format.go has the stored forms.
//
// An event is first counted, which gives it its place in the series, and then
// answered, from the events up to that place. As a rule both happen as it arrives
// (instance.go). With ordered, both wait for the watermark (ordered.go). In a finite
// run, the answer waits until no earlier event can follow (sequencer.go).
package features

import (
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Step is a compiled features step.
type Step struct {
	keyclock.Key
	*report.Counters
	name     string
	settings *config.Features
	owner    hidden.Owner // the settings by which the pipeline knows the step
	env      *operator.Env
	set      aggregate.Set
	id       []*event.Path
	reset    *expr.Program

	late      *operator.LatePolicy
	mayBeLate bool // some input has a lateness
	// reviser is nil unless an earlier step revises its results, whose retractions this one passes on.
	reviser *operator.Reviser
	deleted *event.Path // likewise

	into    *event.Path   // nil if each feature has a field of its own
	fields  []*event.Path // then those fields, and last that of the mark
	merges  bool          // what into holds stays
	earlier []string      // the features that earlier steps put in the same place

	keyless, incomplete, historyRows, repeats, replays *atomic.Int64
}

// New compiles the step that messages call name.
func New(name string, settings *config.Features, env *operator.Env) (operator.Step, error) {
	s := &Step{
		Key: keyclock.NewKey(env, settings.Key), Counters: report.NewCounters(name),
		name: name, settings: settings, owner: settings, env: env, id: env.Paths(settings.ID),
	}
	s.keyless = s.Counter("no_key")
	s.late = env.NewLatePolicy(s.Counters)
	s.incomplete = s.Counter("incomplete")
	if settings.History != nil {
		s.historyRows = s.Counter("history_rows")
		s.repeats = s.Counter("also_in_history")
	} else {
		s.repeats = new(atomic.Int64) // the state may have rows from before an edit
	}
	if len(s.id) > 0 {
		s.replays = s.Counter("repeated")
	}
	if env.AskForRetractions() {
		s.reviser = env.NewReviser()
		s.deleted = env.Layout.Path(config.Deleted)
	}
	s.mayBeLate = hasLateness(env.Pipeline)
	s.earlier = earlierNames(env.Pipeline, settings)
	s.merges = config.IntoIsDefault(settings) || s.earlier != nil
	if settings.Into != "." {
		s.into = env.Layout.Path(settings.Into)
	} else {
		for _, compute := range settings.Compute {
			s.fields = append(s.fields, env.Layout.Path(compute.Name))
		}
		s.fields = append(s.fields, env.Layout.Path(config.Incomplete))
	}
	var err error
	s.set, err = aggregate.Compile(settings.Compute, env.Layout)
	if err == nil && settings.ResetWhen != "" {
		s.reset, err = env.Compile(settings.ResetWhen)
	}
	return s, err
}

func hasLateness(p *config.Pipeline) bool {
	return slices.ContainsFunc(p.Inputs, func(in config.Input) bool { return config.Lateness(p, &in) != config.NeverLate })
}

// UsesEventTime implements operator.Stateful.
func (*Step) UsesEventTime() bool { return true }

// note is what Apply works out for an event, on any core.
type note struct {
	head     state.Locator
	key, id  []byte
	resets   bool
	operands []byte
}

func (n note) appendTo(dst []byte) []byte {
	var resets []byte
	if n.resets {
		resets = []byte{}
	}
	dst = wire.AppendField(wire.AppendField(wire.AppendField(dst, n.head), n.key), n.id)
	return append(wire.AppendField(dst, resets), n.operands...)
}

func noteOf(e *event.Event) note { return cutNote(e.Note) }

func cutNote(stored []byte) (n note) {
	var resets []byte
	n.head, n.operands = wire.CutField(stored)
	n.key, n.operands = wire.CutField(n.operands)
	n.id, n.operands = wire.CutField(n.operands)
	resets, n.operands = wire.CutField(n.operands)
	n.resets = resets != nil
	return n
}

// Apply implements operator.Step.
func (s *Step) Apply(tables *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		if err := s.hold(e, tables.Lookup); err != nil {
			e.Fail(err)
		}
	}
}

func (s *Step) hold(e *event.Event, lookup expr.Lookup) (err error) {
	var n note
	arena := e.Arena()
	key, ok := s.AppendKey(arena.Tail(), e)
	if !ok {
		s.keyless.Add(1)
		return nil
	}
	n.key = arena.Keep(key)
	n.head = arena.Keep(state.AppendLocator(arena.Tail(), n.key, headPiece))
	if len(s.id) > 0 {
		if id, ok := e.AppendKey(arena.Tail(), s.id, 0); ok {
			n.id = arena.Keep(id)
		}
	}
	if s.reset != nil {
		n.resets, err = s.reset.Bool(e, lookup)
		if err != nil {
			return fmt.Errorf("reset_when: %w", err)
		}
	}
	n.operands, err = s.set.Read(e, lookup)
	if err == nil {
		e.Note = arena.Keep(n.appendTo(arena.Tail()))
		e.Fate = event.Held
	}
	return err
}
