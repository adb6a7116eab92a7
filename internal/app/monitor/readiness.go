package monitor

import (
	"context"
	"fmt"
	"slices"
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
	return m.obstacles(ctx)
}

func (m *Monitor) obstacles(ctx context.Context) []string {
	switch {
	case m.run.tables == nil:
		return []string{"the pipeline is not running"}
	case !m.ready():
		return []string{ErrLoading.Error()}
	case m.run.awaitsHistory.Load():
		return []string{"the histories are still loading"}
	}
	obstacles := []string{}
	if err := m.brokerObstacle(ctx); err != nil {
		obstacles = append(obstacles, err.Error())
	}
	return append(obstacles, m.board.Stalls()...)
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
