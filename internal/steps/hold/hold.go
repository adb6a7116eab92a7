// Package hold is the step that parks a key's events while a table has a row for it.
//
// A key has parked events only while it has a row: when the row goes, they all
// leave before the task takes another event. So an event whose key has no row
// passes without a look at the state, and still keeps its order.
package hold

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Hold is the hold step.
type Hold struct {
	keyclock.Key
	name      string
	table     *catalog.TableUse
	index     int
	maxBytes  int64
	stillHeld *event.Path
	warner    *report.Warner
	// needsDecodedKey says that the key is the message's, and the table's are values.
	needsDecodedKey bool
}

// New builds the step. name is what messages call it.
func New(name string, settings *config.Hold, env *operator.Env) (operator.Step, error) {
	use := env.Table(settings.Table)
	use.SeekBy(settings.Key, env.Pipeline)
	byMessage := slices.Equal(settings.Key, []string{event.KeyName})
	return &Hold{
		Key: keyclock.NewKey(env, settings.Key), name: name, table: use, index: use.Index(table.Index{}),
		maxBytes: settings.MaxBytes, stillHeld: env.Layout.Path("_held"), warner: env.Warner,
		needsDecodedKey: byMessage && (!use.GoesByMessages() || use.Spec.KeyFormat != ""),
	}, nil
}

// Apply implements operator.Step.
func (h *Hold) Apply(tables *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		key, keyed, err := h.tableKey(tables, e)
		held := false
		if keyed && err == nil {
			held, err = h.hasRow(tables, key, e.Arena())
		}
		switch {
		case err != nil:
			e.Fail(&event.FatalError{Err: err})
		case held:
			e.Fate = event.Held
		case h.needsDecodedKey && e.Message != nil && e.Message.KeyLooksBinary():
			e.Fail(fmt.Errorf("the message key is binary (%.16x), so no row of table %s can hold it; set key_format on input %s to long, int, bytes, avro or protobuf",
				e.Message.Key, h.table.Spec.Name, e.Input))
		}
	}
}

// tableKey returns the key that the event's row would have, if it has one.
func (h *Hold) tableKey(tables *catalog.Tables, e *event.Event) (key []byte, ok bool, err error) {
	arena := e.Arena()
	key, ok = e.AppendKey(arena.Tail(), h.Paths, h.table.Normalize)
	if !ok {
		return nil, false, nil
	}
	key = arena.Keep(key)
	if len(h.Paths) == 1 && catalog.MayBeStruct(e.Get(h.Paths[0])) {
		if ofFields, ok := h.table.AppendStructKey(nil, event.Text(e.Get(h.Paths[0]))); ok {
			return ofFields, true, nil
		}
	}
	if !e.HasTwoKeys(h.Paths) {
		return key, true, nil
	}
	query := []table.Query{{Key: key, At: event.MaxTime}}
	err = h.table.RespellAt(tables.Views[h.table.Number], h.index, query, e, h.Paths)
	return query[0].Key, true, err
}

func (h *Hold) hasRow(tables *catalog.Tables, key []byte, arena *event.Arena) (bool, error) {
	query := []table.Query{{Key: key, At: event.MaxTime}}
	err := tables.Views[h.table.Number].Lookup(h.index, query, arena)
	return query[0].Row != nil, err
}

// UsesEventTime implements operator.Stateful.
func (*Hold) UsesEventTime() bool { return false }

// Reshape implements operator.Step.
func (h *Hold) Reshape(shapes *scope.Scope) error {
	shapes.Read("key", h.Fields...)
	shapes.Events.At(h.stillHeld.String())
	return nil
}
