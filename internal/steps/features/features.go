// Package features is the step that adds rolling aggregates of a key's events.
//
// Each key has a series of its events, ordered by time and then by arrival. The
// newest lie in the key's one stored value; older ones in a tree whose branches
// carry summaries, so that a window of any length, asked for in any order, costs
// a few pages. format.go has the stored forms.
package features

import (
	"fmt"
	"sync/atomic"

	"example.com/garnish/internal/aggregate"
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/expr"
	"example.com/garnish/internal/keyed"
	"example.com/garnish/internal/report"
	"example.com/garnish/internal/shape"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/step"
)

// Step is a compiled features step.
type Step struct {
	keyed.Key
	*report.Counters
	name     string
	settings *spec.Features
	env      *step.Env
	set      aggregate.Set
	id       []*event.Path
	reset    *expr.Program

	mayBeLate bool

	into   *event.Path   // nil if each feature has a field of its own
	fields []*event.Path // then those fields, and last that of the mark

	keyless, late, incomplete, historyRows, repeats *atomic.Int64
}

// New compiles the step that messages call name.
func New(name string, settings *spec.Features, env *step.Env) (step.Step, error) {
	s := &Step{
		Key: keyed.NewKey(env, settings.Key), Counters: report.NewCounters(name),
		name: name, settings: settings, env: env, id: env.Paths(settings.ID),
	}
	s.keyless, s.late, s.incomplete = s.Counter("no_key"), s.Counter("late"), s.Counter("incomplete")
	if settings.History != nil {
		s.historyRows, s.repeats = s.Counter("history_rows"), s.Counter("also_in_history")
	} else {
		s.repeats = new(atomic.Int64) // the state may have rows from before an edit
	}
	for i := range env.Pipeline.Inputs {
		s.mayBeLate = s.mayBeLate || spec.Lateness(env.Pipeline, &env.Pipeline.Inputs[i]) != spec.NeverLate
	}
	if settings.Into != "." {
		s.into = env.Layout.Path(settings.Into)
	} else {
		for _, compute := range settings.Compute {
			s.fields = append(s.fields, env.Layout.Path(compute.Name))
		}
		s.fields = append(s.fields, env.Layout.Path(spec.Incomplete))
	}
	var err error
	if s.set, err = aggregate.Compile(settings.Compute, env.Layout); err == nil && settings.ResetWhen != "" {
		s.reset, err = env.Compile(settings.ResetWhen)
	}
	return s, err
}

// UsesEventTime implements step.Stateful.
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
	dst = aggregate.AppendField(aggregate.AppendField(aggregate.AppendField(dst, n.head), n.key), n.id)
	return append(aggregate.AppendField(dst, resets), n.operands...)
}

func noteOf(e *event.Event) (n note) {
	var resets []byte
	n.head, n.operands = aggregate.CutField(e.Note)
	n.key, n.operands = aggregate.CutField(n.operands)
	n.id, n.operands = aggregate.CutField(n.operands)
	resets, n.operands = aggregate.CutField(n.operands)
	n.resets = resets != nil
	return n
}

// Apply implements step.Step.
func (s *Step) Apply(tables *step.Tables, events []*event.Event) {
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
		if n.resets, err = s.reset.Bool(e, lookup); err != nil {
			return fmt.Errorf("reset_when: %w", err)
		}
	}
	if n.operands, err = s.set.Read(e, lookup); err == nil {
		e.Note, e.Fate = arena.Keep(n.appendTo(arena.Tail())), event.Held
	}
	return err
}

// put gives an event its features, a JSON object with the mark last.
func (s *Step) put(e *event.Event, features []byte) error {
	if s.into != nil {
		return e.Set(s.into, features)
	}
	fields := s.fields
	for _, value := range event.Members(features) {
		if err := e.Set(fields[0], value); err != nil {
			return err
		}
		fields = fields[1:]
	}
	return nil
}

// Reshape implements step.Step.
func (s *Step) Reshape(shapes *step.Shapes) error {
	if err := s.checkColumns(shapes.Events); err != nil {
		return err
	}
	before, prefix := shapes.Events.Clone(), ""
	if s.into != nil {
		prefix = s.settings.Into + "."
		shapes.Events.Put(s.settings.Into, shape.Of(nil), shapes.Certain)
	}
	for i := range s.set {
		shapes.Events.Put(prefix+s.set[i].Name, s.set[i].Shape(before), shapes.Certain)
	}
	if s.mayBeLate || s.settings.MaxGap > 0 {
		shapes.Events.Put(prefix+spec.Incomplete, shape.Cell(), shapes.Certain)
	}
	return nil
}

func (s *Step) checkColumns(events *shape.Shape) error {
	require := func(setting string, fields ...string) error {
		for _, field := range fields {
			if err := events.Require(field, "the events"); err != nil {
				return &step.SettingError{Setting: setting, Err: err}
			}
		}
		return nil
	}
	for i := range s.set {
		if a := &s.set[i]; a.ReadsField() {
			if err := require("compute."+a.Name+".of", a.Of); err != nil {
				return err
			}
		}
	}
	if err := require("key", s.settings.Key...); err != nil {
		return err
	}
	return require("id", s.settings.ID...)
}
