package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/board"
)

// pingAge is for how long the brokers' answer to a ping is gone by.
const pingAge = 500 * time.Millisecond

// Obstacles returns the reasons why the instance cannot work. With none, it is ready.
func (m *Monitor) Obstacles(ctx context.Context) []string {
	m.run.open.RLock()
	defer m.run.open.RUnlock()
	return causesOf(m.obstacles(ctx))
}

func (m *Monitor) obstacles(ctx context.Context) (obstacles []report.Reason) {
	starting := func(subject, cause string) []report.Reason {
		return []report.Reason{{Verdict: report.Starting, Kind: loadingKind, Subject: subject, Cause: cause}}
	}
	switch {
	case m.run.tables == nil:
		return starting("the run", "the pipeline is not running")
	case !m.ready():
		return starting("tables", ErrLoading.Error())
	case m.run.awaitsHistory.Load():
		return starting("histories", "the histories are still loading")
	}
	if err := m.brokerObstacle(ctx); errors.Is(err, board.ErrJoining) {
		obstacles = starting("the group", err.Error())
	} else if err != nil {
		obstacles = []report.Reason{{Verdict: report.Failing, Kind: outageKind, Subject: brokers, Cause: err.Error()}}
	}
	if stalls := m.board.Stalls(); stalls != nil {
		obstacles = append(obstacles, report.Reason{Verdict: report.Failing, Kind: stalledKind, Subject: "commits", Cause: strings.Join(stalls, "; ")})
	}
	return obstacles
}

func causesOf(reasons []report.Reason) []string {
	causes := []string{}
	for _, reason := range reasons {
		causes = append(causes, reason.Cause)
	}
	return causes
}

func (m *Monitor) brokerObstacle(ctx context.Context) error {
	if group, ok := m.run.current.Load().runner.(board.Group); ok {
		return group.Obstacle(ctx)
	}
	p := m.plan.Pipeline
	reads := connectors.AnyInput(p, func(t connectors.Traits) bool { return t.Topics })
	writes := slices.ContainsFunc(p.Outputs, func(o config.Output) bool { return connectors.TraitsOfOutput(&o).Topic })
	if m.run.cluster == nil || !reads && !writes {
		return nil // a table serves its last rows
	}
	if err := m.run.ping.answer(ctx, m.run.cluster.Client.Ping); err != nil {
		return fmt.Errorf("the brokers do not answer: %w", err)
	}
	return nil
}

// ping keeps a flood of probes from reaching the brokers.
type ping struct {
	mu       sync.Mutex
	answered time.Time
	err      error
}

func (p *ping) answer(ctx context.Context, send func(context.Context) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.answered) > pingAge {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lagPatience)
		defer cancel()
		p.err = send(ctx)
		p.answered = time.Now()
	}
	return p.err
}

// group returns nil on the local runner.
func (m *Monitor) group(ctx context.Context) *report.Group {
	group, ok := m.run.current.Load().runner.(board.Group)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	return group.Overview(ctx)
}
