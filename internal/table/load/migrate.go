package load

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// Format 1 of a kept table had no notes. Its aliases were the rows of a second
// table, and a changelog had no ledger. The source may no longer have the rows, so
// they are never read afresh: the notes are made from what was kept.
const checkpointFormat = 2

const oldAliasFolder = "keys"

// migrate moves the aliases of format 1 into the table.
func (l *logTable) migrate() error {
	if l.saved.Format == checkpointFormat {
		return nil
	}
	next := l.saved
	next.Format, next.Aliases, next.Unadopted = checkpointFormat, 0, l.ledger != nil
	respelt, err := l.surveyKeys(&next)
	if err != nil {
		return err
	}
	if respelt {
		return l.migrateKeys(next)
	}
	w := l.table.Update()
	defer w.Abort()
	storage := l.Storage
	storage.Name, storage.Dir, storage.Clock = l.Use.Spec.Name, filepath.Join(storage.Dir, oldAliasFolder), nil
	if l.saved.Aliases > 0 {
		if err := l.importAliases(storage, w); err != nil {
			return err
		}
	}
	if _, err := w.Commit(next.encode()); err != nil {
		return err
	}
	l.saved = next
	if err := l.table.Sync(); err != nil {
		return err
	}
	return os.RemoveAll(storage.Dir)
}

func (l *logTable) importAliases(storage table.Config, w *table.Writer) (err error) {
	old, err := table.Open(storage)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	a := aliases{notebook: notebook{w: w}}
	for row, err := range old.Rows() {
		if err != nil {
			return err
		}
		to, err := base64.StdEncoding.AppendDecode(nil, event.Text(event.Member(row.JSON, "key")))
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", storage.Dir, err)
		}
		a.arena.Reset()
		direction, from := row.Key[0], row.Key[1:]
		if direction == toRowNote {
			from = l.rows.respell(from)
		} else {
			to = l.rows.respell(to)
		}
		a.set(direction, from, to, 0)
	}
	return nil
}

// adopt gives entries to rows that were kept without. It takes the first change
// since then, which shows how rows are identified.
func (l *ledger) adopt(t *table.Table, w *table.Writer, state *ledgerState, c *change) error {
	l.begin(w, state)
	l.partitioned, l.lagging = false, false
	columns := l.identifyingColumns(c)
	a := aliases{notebook: notebook{w: w}}
	if hasMessageKey(c.record.Message) && slices.ContainsFunc(columns, l.changelog.rewrites) {
		columns = nil // the kept rows do not have the database's values
	}
	for row, err := range t.Versions() {
		if err != nil {
			return err
		}
		l.reset()
		a.arena.Reset()
		kept := change{op: opCreate, raw: row.JSON, row: row.Row, order: order{Timestamp: 1, Number: row.Number}}
		switch {
		case columns != nil:
			kept.identity = l.rows.identifyByColumns(row.JSON, columns, &l.arena)
		case !hasMessageKey(c.record.Message):
			kept.identity = l.rows.guessFrom(row.JSON, &l.arena)
		}
		if kept.id == nil && row.IsLatest {
			message := a.messageOf(row.Key)
			kept.identity = identity{id: joinID(ofPrimaryKey, message, &l.arena), isKey: bytes.Equal(message, row.Key), bare: c.bare}
			l.settleBareKey(&kept)
		}
		if kept.id != nil {
			if key, _ := a.get(toRowNote, kept.id[1:]); bytes.Equal(key, row.Key) {
				kept.order.Timestamp++ // its message was last seen with this key
			}
			l.adoptRow(&kept, row.IsLatest)
		}
	}
	return l.err
}

// identifyingColumns returns those of the primary key, if the settings or a change name them.
func (l *ledger) identifyingColumns(c *change) []*event.Path {
	if l.changelog.primaryKey != nil || !hasMessageKey(c.record.Message) {
		return l.changelog.primaryKey
	}
	key := c.record.Message.KeyFields(new(event.Arena))
	var columns []*event.Path
	if isObject(key) {
		for name := range event.Members(key) {
			columns = append(columns, event.ParsePath(string(event.Text(name))))
		}
		return columns
	}
	if !c.isKey && c.op != opTombstone && string(l.rows.idColumnOf(c.raw, new(event.Arena))) == string(c.id[1:]) {
		return []*event.Path{event.ParsePath(idColumn)}
	}
	return nil
}

func (l *ledger) adoptRow(c *change, isLatest bool) {
	e := l.entryOf(c)
	if !isLatest && !e.moves {
		return // it is history
	}
	// Format 1 left a row behind where an update moved it. The later record is the row.
	other := l.entry(c.id)
	if other.isPlaced() && other.order.compare(c.order) > 0 {
		l.leave(c.id, e, c.order, max(e.time, other.time))
		return
	}
	if other.isPlaced() {
		l.leave(c.id, other, c.order, max(e.time, other.time))
	}
	e.inTable = !e.shares
	l.state.see(c.identity)
	l.store(c.id, e)
	if e.shares {
		l.addSharer(l.slotOf(e), sharer{c.id, c.order})
	}
	if c.basis() == ofIDColumn {
		l.setNote(lastIDNote, e.key, c.id)
	}
	l.state.Changes = max(l.state.Changes, c.order.Number)
}
