package launch

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/table/load"
)

// The kinds of a Monitor's errors, beside ErrLoading.
var (
	ErrUnknown    = errors.New("there is no such thing")
	ErrBadRequest = errors.New("the question makes no sense")
	ErrElsewhere  = errors.New("another instance has the answer")
	ErrRefused    = errors.New("the pipeline cannot do that")
)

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
	engine *Engine

	// open is held by whoever reads the fields below, and keeps the run from
	// closing them meanwhile.
	open    sync.RWMutex
	tables  load.Set // nil outside the run
	earlier *running // what the engine had when the tables began to load
	cluster *kafka.Cluster
}

// Monitor makes the run one that can be watched. It must be called before Run.
func (e *Engine) Monitor() *Monitor {
	e.board = new(board.Board)
	e.monitor = &Monitor{engine: e}
	return e.monitor
}

// Redact removes the pipeline's secrets from a text.
func (m *Monitor) Redact(text string) string { return m.engine.redact(text) }

// Log returns the run's logger.
func (m *Monitor) Log() *slog.Logger { return m.engine.options.Log }

// showTables is called as the tables begin to load.
func (m *Monitor) showTables(tables load.Set) {
	m.change(func() { m.tables, m.earlier = tables, m.engine.running.Load() })
}

// showCluster offers a connection over which to ask where topics end.
func (m *Monitor) showCluster(cluster *kafka.Cluster) { m.change(func() { m.cluster = cluster }) }

// withdraw returns once nobody uses what was shown.
func (m *Monitor) withdraw() { m.change(func() { m.tables, m.cluster = nil, nil }) }

// change does nothing in a run that is not watched.
func (m *Monitor) change(do func()) {
	if m != nil {
		m.open.Lock()
		defer m.open.Unlock()
		do()
	}
}

// Ready reports whether the tables are loaded, on the local runner the histories
// too, and the run has not ended.
func (m *Monitor) Ready() bool {
	m.open.RLock()
	defer m.open.RUnlock()
	return m.ready() && !m.engine.awaitsHistory.Load()
}

func (m *Monitor) ready() bool { return m.tables != nil && m.engine.running.Load() != m.earlier }

// Explain is [Engine.Explain], and keeps the tables open meanwhile.
func (m *Monitor) Explain(q Question) (*explain.Explanation, error) {
	m.open.RLock()
	defer m.open.RUnlock()
	if !m.ready() {
		return nil, ErrLoading
	}
	return m.engine.Explain(q)
}

func (m *Monitor) tableNumber(name string) (int, error) {
	var names []string
	for _, t := range m.engine.pipeline.Tables {
		names = append(names, t.Name)
	}
	if number := slices.Index(names, name); number >= 0 {
		return number, nil
	}
	return 0, unknown("table", name, names)
}

// linkNumber finds a step by what messages call it, or by what its state is stored under.
func (m *Monitor) linkNumber(name string) (int, error) {
	var names []string
	for number, link := range m.engine.chain.Links {
		names = append(names, link.Name)
		if link.Name == name || link.ID == name {
			return number, nil
		}
	}
	return 0, unknown("step", name, names)
}

// feedsOf returns a table, or the shards of it that this instance has.
func (m *Monitor) feedsOf(number int) (feeds []*load.Feed) {
	if m.tables != nil && m.tables[number] != nil {
		return m.tables[number : number+1]
	}
	for _, seat := range m.engine.board.Seats() {
		if number < len(seat.Shards) && seat.Shards[number] != nil {
			feeds = append(feeds, seat.Shards[number])
		}
	}
	return feeds
}
