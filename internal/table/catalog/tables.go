package catalog

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/table"
)

// Tables is every table at one moment. A batch sees one Tables from its first
// event to its last, and later batches never see older views.
type Tables struct {
	Views []table.View
	// CurrentAsOf is, for each view, a wall time at which its source held
	// nothing that the view lacks.
	CurrentAsOf []event.Time
	// Lookup serves lookup() in expressions.
	Lookup expr.Lookup

	catalog Catalog
}

// NewTables returns room for one view of each table.
func (c Catalog) NewTables() *Tables {
	t := &Tables{
		Views:       make([]table.View, len(c)),
		CurrentAsOf: make([]event.Time, len(c)),
		catalog:     c,
	}
	t.Lookup = t.lookup
	return t
}

func (t *Tables) lookup(e *event.Event, name string, value []byte) ([]byte, error) {
	use := t.catalog.Find(name)
	arena := e.Arena()
	key, ok, err := use.appendKey(arena.Tail(), value)
	if !ok {
		return nil, err
	}
	query := []table.Query{{Key: arena.Keep(key), At: event.MaxTime, Event: e.Time}}
	var few [4][]byte
	view := t.Views[use.Number]
	parts := append(few[:0], value)
	if len(use.Spec.Key) > 1 {
		parts = slices.AppendSeq(few[:0], event.Elements(value))
	}
	if slices.ContainsFunc(parts, event.HasTwoKeys) {
		err = use.Respell(view, KeyIndex, query, parts, arena)
	}
	if err == nil {
		err = view.Lookup(KeyIndex, query, arena)
	}
	if err != nil {
		return nil, &event.FatalError{Err: err}
	}
	return query[0].Row, nil
}

// appendKey takes a composite key as an array of its parts.
func (t *TableUse) appendKey(dst, value []byte) (key []byte, ok bool, err error) {
	if MayBeStruct(value) {
		key, ok = t.AppendStructKey(dst, event.Text(value))
		if ok {
			return key, true, nil
		}
	}
	// Only its database knows how many parts a table's primary key has.
	byPrimaryKey := len(t.Spec.Key) == 0 && config.Replicates(&t.Spec.Source) && bytes.HasPrefix(value, []byte("["))
	if len(t.Spec.Key) <= 1 && !byPrimaryKey || event.IsNull(value) {
		key, ok = event.AppendKey(dst, value, t.Normalize)
		return key, ok, nil
	}
	parts := 0
	for part := range event.Elements(value) {
		dst, ok = event.AppendKeyPart(dst, part, t.Normalize)
		if !ok {
			return nil, false, nil
		}
		parts++
	}
	if parts != len(t.Spec.Key) && !byPrimaryKey {
		return nil, false, fmt.Errorf("table %s has a key of %d parts; give lookup() a list of that many", t.Spec.Name, len(t.Spec.Key))
	}
	return dst, true, nil
}
