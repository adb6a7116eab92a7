package step

import (
	"fmt"
	"iter"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// Table is one of the pipeline's tables, whose rows encoding/json decodes to Row.
type Table[Row any] struct {
	plan  host.Planner
	table *host.Table
}

// NewTable declares that the step reads a table. It cannot be sharded or on_demand.
func NewTable[Row any](s *Setup, name string) Table[Row] {
	return Table[Row]{s.plan, s.plan.Table(name)}
}

// Get returns the latest row for a key, given as one value for each of its fields.
func (t Table[Row]) Get(c Context, key ...any) (row Row, found bool) {
	return t.lookup(c, event.MaxTime, key)
}

// AsOf is Get for the version that was in force at a time.
func (t Table[Row]) AsOf(c Context, at time.Time, key ...any) (row Row, found bool) {
	return t.lookup(c, event.TimeOf(at), key)
}

func (t Table[Row]) lookup(c Context, at event.Time, key []any) (row Row, found bool) {
	parts := make([][]byte, len(key))
	for i, part := range key {
		var err error
		parts[i], err = marshal(nil, part)
		if err != nil {
			c.call.Fail(fmt.Errorf("a key for %s: %w", t.table.Label, err))
			return row, false
		}
	}
	return decode[Row](c, t.table.Label, c.call.Task.Lookup(t.table, at, parts))
}

// All yields the latest rows in order of their keys, which must fit in memory. The table
// does not change during a handler. Each call decodes the rows anew, so use [Table.Get]
// where a key will do.
func (t Table[Row]) All(c Context) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		c.call.Task.ScanTable(t.table, func(text []byte) bool {
			row, ok := decode[Row](c, t.table.Label, text)
			return ok && yield(row)
		})
	}
}

// Seed has fill called before an event's handler if the key has nothing in state,
// because it never had or because that has expired, and the table has a row with
// the same key.
func (t Table[Row]) Seed(state State, fill func(c Context, row Row) error) {
	t.plan.Seed(t.table, func(call *host.Call) error {
		c := Context{call}
		if !state.isEmpty(c) {
			return nil
		}
		if row, found := decode[Row](c, t.table.Label, call.Task.RowOfKey(t.table)); found {
			return fill(c, row)
		}
		return nil
	})
}

// OnChange sets the handler for each row that is added, changed or deleted, those
// of the first load included. One of before and after may be nil. Changes to a row
// that come close together may be told as one.
//
// It is called once in each task, with no key: it can emit, use state that is
// [PerTask], and start a [Sweep]. Each task keeps a copy of the table in its state.
func (t Table[Row]) OnChange(handle func(c Context, before, after *Row) error) {
	t.plan.OnChange(t.table, func(call *host.Call) error {
		var rows [2]*Row
		for i, text := range [...][]byte{call.Before, call.After} {
			if row, ok := decode[Row](Context{call}, t.table.Label, text); ok {
				rows[i] = &row
			} else if text != nil {
				return nil // decode has failed the call
			}
		}
		return handle(Context{call}, rows[0], rows[1])
	})
}
