package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

const (
	// maxCounted is how many parked events of one step and task are told apart by key. The task waits meanwhile.
	maxCounted     = 10_000
	maxKeysWaiting = 10
)

// WaitingKeys is the keys that one step's events wait for most.
type WaitingKeys struct {
	Step string `json:"step"`
	// Events is all that wait, of which Counted have been told apart.
	Events  int64        `json:"events"`
	Counted int64        `json:"counted"`
	Keys    []WaitingKey `json:"keys"`
}

// WaitingKey is the events that wait for one key.
type WaitingKey struct {
	Key    string    `json:"key"`
	Events int64     `json:"events"`
	Since  time.Time `json:"since,omitzero"` // when the oldest was parked
}

// census is the last count, which stands for as long as it was costly.
type census struct {
	mu    sync.Mutex
	steps []WaitingKeys
	until time.Time
}

// Waiting returns the steps in which events wait or are held.
func (m *Monitor) Waiting(ctx context.Context) ([]WaitingKeys, error) {
	c := &m.run.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.until) {
		return c.steps, nil
	}
	steps := make([]WaitingKeys, len(m.plan.Chain.Links))
	var took time.Duration
	err := m.visitBuffers(ctx, func(link int, buffer operator.KeyCounter) {
		began := time.Now()
		steps[link].add(buffer)
		took += time.Since(began)
	})
	if err != nil {
		return nil, err
	}
	for link := range steps {
		steps[link].Step = m.plan.Chain.Links[link].Name
		steps[link].rank()
	}
	c.steps = slices.DeleteFunc(steps, func(s WaitingKeys) bool { return s.Events == 0 })
	c.until = time.Now().Add(restFactor * took)
	return c.steps, nil
}

func (s *WaitingKeys) add(buffer operator.KeyCounter) {
	s.Events += buffer.Parked()
	for _, count := range buffer.CountByKey(maxCounted) {
		key := WaitingKey{Key: count.Key, Events: count.Events}
		if count.Since != event.NoTime {
			key.Since = count.Since.Std()
		}
		s.Counted += count.Events
		s.Keys = append(s.Keys, key)
	}
}

// rank sums each key over the tasks, and keeps the commonest.
func (s *WaitingKeys) rank() {
	slices.SortFunc(s.Keys, func(a, b WaitingKey) int { return cmp.Or(cmp.Compare(a.Key, b.Key), a.Since.Compare(b.Since)) })
	var sums []WaitingKey
	for _, key := range s.Keys {
		if last := len(sums) - 1; last >= 0 && sums[last].Key == key.Key {
			sums[last].Events += key.Events
		} else {
			sums = append(sums, key)
		}
	}
	slices.SortStableFunc(sums, func(a, b WaitingKey) int { return cmp.Compare(b.Events, a.Events) })
	s.Keys = slices.Clone(sums[:min(len(sums), maxKeysWaiting)])
}

// visitBuffers has each task in which something waits to itself, one after another.
func (m *Monitor) visitBuffers(ctx context.Context, visit func(link int, buffer operator.KeyCounter)) error {
	for _, handle := range m.board.Handles() {
		if !slices.ContainsFunc(handle.Status().Waiting, func(w report.Waiting) bool { return w.Events > 0 }) {
			continue
		}
		err := handle.Ask(ctx, func(t *task.Task) {
			for name, buffer := range t.Buffers() {
				counter := operator.KeyCounterOf(buffer)
				link := slices.IndexFunc(m.plan.Chain.Links, func(l task.Link) bool { return l.Name == name })
				if counter != nil && link >= 0 && buffer.Parked() > 0 {
					visit(link, counter)
				}
			}
		})
		if err != nil && !errors.Is(err, board.ErrLeft) { // the events of a task that has left have gone with it
			return err
		}
	}
	return nil
}

// ExplainWaiting follows the oldest event that waits for a key in a step, from that step on.
func (m *Monitor) ExplainWaiting(ctx context.Context, name, key string) (explanation *Explanation, err error) {
	number, err := m.linkNumber(name)
	if err != nil {
		return nil, err
	}
	var stored []byte
	err = m.visitBuffers(ctx, func(link int, buffer operator.KeyCounter) {
		if link == number && stored == nil {
			stored = buffer.OldestOf(key, maxCounted)
		}
	})
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, errorOf(ErrUnknown, "no event waits for that key in %s any longer", name)
	}
	err = m.withTwin(func(twin *plan.Plan) (err error) {
		explanation, err = explain.Parked(twin, m.run.tables, number, stored)
		return err
	})
	return explanation, err
}
