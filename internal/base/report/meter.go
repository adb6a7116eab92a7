package report

import (
	"sync"
	"time"
)

// Flow is what has gone through a step.
type Flow struct {
	// In counts the events that reached the step, and Out those that it passed on to the next.
	In  int64 `json:"in"`
	Out int64 `json:"out"`
	// Released is how many of the events that it emitted came of time or of a table's change.
	Released int64 `json:"released"`
	// Seconds is an estimate of the time spent in it, summed over all workers.
	Seconds float64 `json:"seconds"`
}

// Meter gathers a step's Flow over all workers and tasks.
type Meter struct {
	// Remote says that the step asks a service, so that a rare call may take most of its time.
	Remote bool

	mu      sync.Mutex
	flow    Flow
	slowest time.Duration
}

// Add takes in a job's part of the flow, and its longest call.
func (m *Meter) Add(part Flow, slowest time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.flow.In += part.In
	m.flow.Out += part.Out
	m.flow.Released += part.Released
	m.flow.Seconds += part.Seconds
	m.slowest = max(m.slowest, slowest)
}

// Flow returns the totals so far.
func (m *Meter) Flow() Flow {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.flow
}

// TakeSlowest returns the longest call that has been timed since it was last asked.
func (m *Meter) TakeSlowest() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	slowest := m.slowest
	m.slowest = 0
	return slowest
}
