// Package call is the step that asks a service about each event.
//
// Steps with state take events one at a time, and a service is best asked about many at
// once. So the step queues events, asks about all of them when it has enough or their job
// ends, and emits them in order. The queue is in the store, since a commit may come between.
package call

import (
	"context"
	"fmt"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// Export keeps the queue out of savepoints.
var Export = operator.Export{Transient: true}

// Service is what is asked. It must be safe for concurrent use.
type Service interface {
	// Ask returns the reply to a body. Its error is a connector.OutageError, which wraps
	// os.ErrDeadlineExceeded for a timeout; a connector.KeyError, if only this body was
	// refused; or one that ends the run.
	Ask(ctx context.Context, body []byte) (reply []byte, err error)
	// Close lets go of connections. Ask may be called again after it.
	Close() error
}

// Step is the call step.
type Step struct {
	Service
	name     string
	settings *config.Call
	env      *operator.Env
	body     *expr.Program // nil for the whole event
	into     *event.Path
	retries  bool
	failures *report.Sampler
	miss     operator.MissPolicy // of no use if it retries
	slots    chan struct{}       // one for each request in flight, in all tasks
}

// New builds the step. name is what messages call it.
func New(name string, settings *config.Call, service Service, env *operator.Env) (_ operator.Step, err error) {
	s := &Step{
		Service:  service,
		name:     name,
		settings: settings,
		env:      env,
		into:     env.Layout.Path(settings.Into),
		retries:  settings.OnFail == "retry",
		failures: env.Notables.Sampler(report.Unanswered, name),
		slots:    make(chan struct{}, settings.Concurrency),
	}
	if !s.retries {
		s.miss = env.NewMissPolicy(settings.OnFail, settings.Into, "")
	}
	if settings.Body != "" {
		s.body, err = env.Compile(settings.Body)
	}
	return s, err
}

// Apply implements operator.Step. An event's note is its body.
func (s *Step) Apply(tables *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		body, err := s.bodyOf(e, tables)
		if err != nil {
			e.Fail(fmt.Errorf("body: %w", err))
			continue
		}
		e.Note = body
		e.Fate = event.Held
	}
}

func (s *Step) bodyOf(e *event.Event, tables *catalog.Tables) ([]byte, error) {
	if s.body == nil {
		return e.JSON(), nil
	}
	body, err := s.body.Value(e, tables.Lookup)
	if body == nil {
		body = event.Null
	}
	return body, err
}

// Reshape implements operator.Step.
func (s *Step) Reshape(shapes *scope.Scope) error {
	shapes.Evaluate("body", s.body)
	shapes.Events.Put(s.into.String(), new(shape.Shape), shapes.Certain)
	s.miss.Reshape(shapes)
	return nil
}

// UsesEventTime implements operator.Stateful.
func (*Step) UsesEventTime() bool { return false }

// Finish implements operator.Immediate.
func (s *Step) Finish(ctx context.Context, _ *catalog.Tables, events []*event.Event) error {
	bodies := make([][]byte, len(events))
	for i, e := range events {
		bodies[i] = e.Note
	}
	answers, err := s.askAll(ctx, bodies)
	if err != nil {
		return err
	}
	for i, e := range events {
		if err := s.place(e, answers[i]); err != nil {
			e.Fail(err)
		}
	}
	return nil
}

// place gives an event its answer.
func (s *Step) place(e *event.Event, a answer) error {
	if a.err != nil && s.retries {
		return a.err
	}
	if a.err != nil {
		s.env.Warner.Warnf("call "+s.name+" "+a.reason, "%s: %s: %v; such events have the reason %s", e.Place, s.name, a.err, a.reason)
		a.value = event.Null
		if count := s.failures.Draw(); count > 0 {
			s.failures.Add(report.Notable{Reason: a.reason, Example: a.err.Error(), Count: count})
		}
	}
	if err := e.Set(s.into, a.value); err != nil {
		return err
	}
	if a.err == nil {
		return s.miss.Note(e, table.Hit)
	}
	s.miss.Decide(e)
	return s.miss.NoteText(e, a.reason)
}
