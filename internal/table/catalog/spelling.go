package catalog

import (
	"bytes"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// Respell gives one query for some values, of which at least one has two keys (see
// event.HasTwoKeys), the key under which the table has their row. It leaves the query
// as it is if there is no such row, or if the index is not one that can tell.
func (t *TableUse) Respell(view table.View, index int, query []table.Query, values [][]byte, arena *event.Arena) error {
	if t.Indexes[index].Match != table.Exact || t.Spec.OnDemand != nil {
		return nil
	}
	q := &query[0]
	asked := *q
	for spelling := range event.Spellings(values, t.Normalize, arena) {
		*q = asked
		q.Key = spelling.Key
		if err := view.Lookup(index, query, arena); err != nil {
			return err
		}
		if q.Miss != table.UnknownKey && t.writesAlike(q.Row, index, values, spelling.ByValue) {
			asked.Key = spelling.Key
			break
		}
	}
	*q = asked
	return nil
}

// RespellAt is Respell for an event's values at some paths, whatever they are.
func (t *TableUse) RespellAt(view table.View, index int, query []table.Query, e *event.Event, paths []*event.Path) error {
	if !e.HasTwoKeys(paths) {
		return nil
	}
	var few [4][]byte
	return t.Respell(view, index, query, e.AppendValues(few[:0], paths), e.Arena())
}

// writesAlike reports whether a row writes the parts that have a bit as the values do.
func (t *TableUse) writesAlike(row []byte, index int, values [][]byte, parts uint64) bool {
	columns := t.Indexes[index].Columns
	if columns == nil {
		columns = t.Spec.Key
	}
	for i, value := range values {
		if parts&(1<<i) == 0 {
			continue
		}
		if row == nil || i >= len(columns) || !bytes.Equal(event.Text(columnIn(row, columns[i])), event.Text(value)) {
			return false
		}
	}
	return true
}

func columnIn(row []byte, column string) []byte {
	if value := event.Member(row, column); value != nil {
		return value
	}
	return event.ParsePath(column).In(row)
}
