// Package monitor answers questions about a running pipeline: its status, its rows,
// its state, its parked events, its features, and what it would make of an event.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/table/load"
)

// The kinds of a Monitor's errors.
var (
	ErrLoading    = errors.New("the tables are still loading")
	ErrUnknown    = errors.New("there is no such thing")
	ErrBadRequest = errors.New("the question makes no sense")
	ErrElsewhere  = explain.ErrElsewhere
	ErrMoving     = errors.New("the answer cannot be had just now")
	ErrRefused    = errors.New("the pipeline cannot do that")
	ErrLeft       = board.ErrLeft
)

// Question is what Explain takes.
type Question = explain.Question

// Explanation is what Explain returns.
type Explanation = explain.Explanation

type kindError struct {
	error
	kind error
}

func (e kindError) Is(target error) bool { return target == e.kind }

func errorOf(kind error, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

func unknown(what, name string, known []string) error {
	if nearest, ok := config.Nearest(name, known); ok {
		return errorOf(ErrUnknown, "there is no %s %q; did you mean %q?", what, name, nearest)
	}
	return errorOf(ErrUnknown, "there is no %s %q", what, name)
}

// Monitor answers questions about a run, from any goroutine, before, during and
// after it. What it returns may hold secrets until it has been through Redact.
type Monitor struct {
	plan  *plan.Plan
	run   *Recorder
	board *board.Board
}

// New returns the monitor of a run.
func New(run *Recorder) *Monitor {
	return &Monitor{plan: run.plan, run: run, board: run.board}
}

// Redact removes the pipeline's secrets from a text.
func (m *Monitor) Redact(text string) string { return m.plan.Redact(text) }

// RedactError is Redact for an error, which may be nil.
func (m *Monitor) RedactError(err error) error { return m.plan.RedactError(err) }

// Log returns the run's logger.
func (m *Monitor) Log() *slog.Logger { return m.plan.Log }

// Loaded reports whether the tables are loaded, on the local runner the histories
// too, and the run has not ended.
func (m *Monitor) Loaded() bool {
	m.run.open.RLock()
	defer m.run.open.RUnlock()
	return m.ready() && !m.run.awaitsHistory.Load()
}

func (m *Monitor) ready() bool { return m.run.tables != nil && m.run.current.Load() != m.run.earlier }

// Explain follows an event through the steps, against the running tables. It
// changes no state, output or figure.
func (m *Monitor) Explain(ctx context.Context, q Question) (explanation *Explanation, err error) {
	err = m.withTwin(func(twin *plan.Plan) (err error) {
		explanation, err = q.Answer(twin, m.run.tables, explain.RunEffort)
		return err
	})
	if err == nil && explanation.KeptID() != nil {
		explanation.NoteKept(m.describe(ctx, 0, explanation.KeptID()))
	}
	return explanation, err
}

// ExplainKey says whether a join would find a key now and, if not, why. Way 0 is
// the join's own key, and its alternates follow.
func (m *Monitor) ExplainKey(name string, way int, key []string) (lookup report.Lookup, err error) {
	number, err := m.linkNumber(name)
	if err != nil {
		return lookup, err
	}
	err = m.withTwin(func(twin *plan.Plan) (err error) {
		lookup, err = explain.Key(twin, m.run.tables, number, way, key)
		return err
	})
	return lookup, err
}

// withTwin holds the tables open while a fresh twin of the plan uses them.
func (m *Monitor) withTwin(use func(*plan.Plan) error) error {
	m.run.open.RLock()
	defer m.run.open.RUnlock()
	if !m.ready() {
		return ErrLoading
	}
	sharded := slices.Index(m.run.tables, nil)
	if sharded >= 0 {
		return errorOf(ErrRefused, "table %s is sharded, so no instance holds it whole; use garnish explain, which loads it", m.plan.Pipeline.Tables[sharded].Name)
	}
	twin, err := m.plan.Twin()
	if err != nil {
		return err
	}
	err = use(twin)
	if _, wrong := errors.AsType[*explain.QuestionError](err); wrong {
		return kindError{err, ErrBadRequest}
	}
	return err
}

func (m *Monitor) tableNumber(name string) (int, error) {
	var names []string
	for _, t := range m.plan.Pipeline.Tables {
		names = append(names, t.Name)
	}
	number := slices.Index(names, name)
	if number >= 0 {
		return number, nil
	}
	return 0, unknown("table", name, names)
}

// linkNumber finds a step by what messages call it, or by what its state is stored under.
func (m *Monitor) linkNumber(name string) (int, error) {
	var names []string
	for number, link := range m.plan.Chain.Links {
		names = append(names, link.Name)
		if link.Name == name || link.ID == name {
			return number, nil
		}
	}
	return 0, unknown("step", name, names)
}

// feedsOf returns a table, or the shards of it that this instance has.
func (m *Monitor) feedsOf(number int) (feeds []*load.Feed) {
	if m.run.tables != nil && m.run.tables[number] != nil {
		return m.run.tables[number : number+1]
	}
	for _, handle := range m.board.Handles() {
		if number < len(handle.Shards) && handle.Shards[number] != nil {
			feeds = append(feeds, handle.Shards[number])
		}
	}
	return feeds
}
