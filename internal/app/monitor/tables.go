package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// Row is a table's answer for one key.
type Row struct {
	Row   json.RawMessage `json:"row"`
	Since time.Time       `json:"since,omitzero"` // when that version came into force
	Miss  string          `json:"miss,omitempty"`
}

// Row looks a key up, in the version that is in force at a time, or in the
// latest if that is zero.
func (m *Monitor) Row(ctx context.Context, name string, key []string, at time.Time) (row Row, err error) {
	number, err := m.tableNumber(name)
	if err != nil {
		return row, err
	}
	use := m.plan.Chain.Env.Tables[number]
	parts := max(1, len(use.Spec.Key))
	if len(key) != parts {
		return row, errorOf(ErrBadRequest, "the key of table %s has %d part(s), and %d came; give key once for each", name, parts, len(key))
	}
	query := table.Query{Key: event.KeyOfTexts(key, use.Normalize), At: event.MaxTime}
	if !at.IsZero() {
		query.At = event.TimeOf(at)
	}
	m.run.open.RLock()
	defer m.run.open.RUnlock()
	if !m.ready() {
		return row, ErrLoading
	}
	if whole := m.run.tables[number]; whole != nil {
		return lookUp(whole.View(), query)
	}
	handle, err := m.ownerOf(query.Key, func(s *board.Handle) bool { return s.Shards[number] != nil })
	if err != nil {
		return row, err
	}
	var failure error
	err = handle.Ask(ctx, func(*task.Task) { row, failure = lookUp(handle.Shards[number].View(), query) })
	return row, errors.Join(err, failure)
}

func lookUp(view table.View, query table.Query) (row Row, err error) {
	queries := []table.Query{query}
	if err := view.Lookup(0, queries, new(event.Arena)); err != nil {
		return row, err
	}
	query = queries[0]
	if query.Row == nil {
		return Row{Miss: query.Miss.String()}, nil
	}
	row.Row = slices.Clone(query.Row)
	if query.Since > event.MinTime {
		row.Since = query.Since.Std()
	}
	return row, nil
}

// ownerOf returns the task that has a key, among those that fit.
func (m *Monitor) ownerOf(key []byte, fits func(*board.Handle) bool) (*board.Handle, error) {
	for _, handle := range m.board.Handles() {
		if fits(handle) && (handle.Owns == nil || handle.Owns(key)) {
			return handle, nil
		}
	}
	if !m.plan.OnKafka() {
		return nil, board.ErrLeft
	}
	return nil, errorOf(ErrElsewhere, "the task that has this key is not running on this instance; ask the others")
}

// State returns what a keyed step holds for a key, or nil if that is nothing.
func (m *Monitor) State(ctx context.Context, name string, key []string) (state json.RawMessage, err error) {
	number, err := m.linkNumber(name)
	if err != nil {
		return nil, err
	}
	keyed, ok := m.plan.Chain.Links[number].Step.(operator.Keyed)
	if !ok {
		return nil, errStateless(name)
	}
	parts := len(keyed.Partitioning())
	if len(key) != parts {
		return nil, errorOf(ErrBadRequest, "the key of step %s has %d part(s), and %d came; give key once for each", name, parts, len(key))
	}
	if !m.Loaded() {
		return nil, ErrLoading
	}
	return m.describe(ctx, number, event.KeyOfTexts(key, 0))
}

func errStateless(step string) error {
	return errorOf(ErrBadRequest, "step %s keeps no state by key", step)
}

// describe is State for a link's number and a key as it is stored.
func (m *Monitor) describe(ctx context.Context, number int, stored []byte) (state json.RawMessage, err error) {
	handle, err := m.ownerOf(stored, func(s *board.Handle) bool { return s.First <= number && number < s.End })
	if err != nil {
		return nil, err
	}
	var ok bool
	err = handle.Ask(ctx, func(t *task.Task) {
		var describer operator.Describer
		describer, ok = t.Describer(number - handle.First)
		if ok {
			state = slices.Clone(describer.Describe(stored))
		}
	})
	if err == nil && !ok {
		err = errStateless(m.plan.Chain.Links[number].Name)
	}
	return state, err
}

// Reload has a table look at its source, and returns once it has taken in what
// it found. If ctx ends first, the reload still happens.
func (m *Monitor) Reload(ctx context.Context, name string) error {
	number, err := m.tableNumber(name)
	if err != nil {
		return err
	}
	m.run.open.RLock()
	feeds := m.feedsOf(number)
	ready := m.ready()
	m.run.open.RUnlock()
	switch {
	case !m.plan.Live:
		return errorOf(ErrRefused, "a finite pipeline loads its tables once")
	case m.plan.Pipeline.Tables[number].OnDemand != nil:
		return errorOf(ErrRefused, "table %s is asked on demand, and its answers last for their ttl", name)
	case !ready:
		return ErrLoading
	case len(feeds) == 0:
		return errorOf(ErrElsewhere, "no task on this instance has a shard of table %s", name)
	}
	var all errgroup.Group
	for _, f := range feeds {
		all.Go(func() error { return f.Reload(ctx) })
	}
	err = all.Wait()
	if err != nil && ctx.Err() == nil {
		return errorOf(ErrRefused, "%v; table %s keeps its last good rows", err, name)
	}
	return err
}
