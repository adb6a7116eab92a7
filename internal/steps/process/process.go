// Package process runs steps that are written with the public step package: a
// user's own, and built-in ones. That package is a typed face for the interfaces of
// package host, which this one implements.
package process

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// Config is how a pipeline uses a definition.
type Config struct {
	Name string // what messages call the step
	Path string // of its settings, such as steps[2].process
	Key  []string
	With config.With
	config.Keeping
	HasWhen    bool
	HasHistory bool
	HistoryOf  string // the input whose past that is
	// Input, if it is set, is where the events that the step emits seem to come from.
	Input string
	// Finite says that no timer sets timers without end, so all fire after the end of input.
	Finite bool
	// OwnsExpiry says that the step tells a key's state from before the end of its ttl
	// from the rest by itself, and lets it go. Nothing is cleared for it, and the handler
	// for expiry runs only when the watermark reaches that end.
	OwnsExpiry bool
}

// Step is a planned step.
type Step struct {
	*report.Counters
	plan *Plan
}

// New returns the process step, which uses one of the definitions.
func New[D host.Defined](name, path string, step *config.Step, env *operator.Env, definitions []D) (operator.Step, error) {
	settings := step.Process
	cfg := Config{
		Name: name, Path: path + ".process", Key: settings.Key, With: settings.With, Keeping: settings.Keeping,
		HasWhen: step.When != "", HasHistory: settings.History != nil, HistoryOf: settings.HistoryOf,
	}
	definition, err := find(definitions, settings.Use)
	if err != nil {
		return nil, config.Problems{config.Problemf(env.Pipeline, cfg.Path+".use", "%v", err)}
	}
	return Build(definition, cfg, env)
}

// find returns the definition that has a name.
func find[D host.Defined](definitions []D, name string) (host.Defined, error) {
	names := make([]string, len(definitions))
	for i, d := range definitions {
		names[i], _ = host.Unwrap(d)
	}
	at := slices.Index(names, name)
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("there is no Go step %q, since this program has none; build your own that passes its steps to cli.Main", name)
	case at < 0:
		return nil, fmt.Errorf("there is no Go step %q; this program has: %s", name, strings.Join(names, ", "))
	case slices.Contains(names[at+1:], name):
		return nil, fmt.Errorf("this program has two Go steps called %q; rename one", name)
	}
	return definitions[at], nil
}

// Build runs a definition's setup. Its error is config.Problems.
func Build(defined host.Defined, cfg Config, env *operator.Env) (*Step, error) {
	name, setup := host.Unwrap(defined)
	plan := &Plan{Config: cfg, env: env, retracted: env.AskForRetractions()}
	err := guarded(setup, host.Planner(plan))
	if err == nil {
		err = plan.seal()
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		return nil, problems
	} else if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			problems = append(problems, config.Problemf(env.Pipeline, cfg.Path, "%s: %s", name, line))
		}
		return nil, problems
	}
	counters := report.NewCounters(cfg.Name)
	plan.late = env.NewLatePolicy(counters)
	plan.keyless = counters.Counter(report.NoKey)
	if cfg.HasHistory {
		plan.historyRows = counters.Counter("history_rows")
	}
	return &Step{counters, plan}, nil
}

// Apply implements operator.Step.
func (s *Step) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		route := s.plan.routeOf(e.Input)
		if route == nil {
			continue
		}
		if route.isBroadcast || !route.key.Hold(e) {
			e.Fate, e.Note = event.Held, nil
		}
	}
}

// Revises reports whether the step may revise or withdraw what it has emitted.
func (s *Step) Revises() bool { return s.plan.reviser != nil }

// ReshapeLate follows the events that the step refuses.
func (s *Step) ReshapeLate(shapes *scope.Scope) { s.plan.late.Reshape(shapes) }

// Reshape implements operator.Step. Go code may write fields that it did not declare.
func (s *Step) Reshape(shapes *scope.Scope) error {
	for _, r := range s.plan.routes {
		shapes.ReadOfInput("key", r.input, r.key.Fields)
	}
	s.ReshapeLate(shapes)
	shapes.Events.Blur()
	for _, field := range s.plan.written {
		shapes.Events.Put(field, shape.Cell(), false)
	}
	if s.Revises() {
		shapes.Events.Put(config.Revision, shape.Cell(), false)
		shapes.Events.Put(config.Deleted, shape.Cell(), false)
	}
	for _, output := range s.plan.outputs {
		shapes.Outputs[output].Merge(shapes.Events)
	}
	return nil
}

// UsesEventTime implements operator.Stateful.
func (s *Step) UsesEventTime() bool { return true }

// Partitioning implements operator.Keyed. Where inputs differ in a field, it has all
// their names, so that it equals no other step's.
func (s *Step) Partitioning() []string {
	routes := s.plan.routes
	fields := slices.Clone(routes[0].key.Fields)
	for _, r := range routes[1:] {
		for i, field := range r.key.Fields {
			if field != routes[0].key.Fields[i] {
				fields[i] = field + "=" + fields[i]
			}
		}
	}
	return fields
}

// AppendKey implements operator.Keyed.
func (s *Step) AppendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	if r := s.plan.routeOf(e.Input); r != nil && !r.isBroadcast {
		return r.key.AppendKey(dst, e)
	}
	return dst, false
}
