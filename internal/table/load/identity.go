package load

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
)

// identity says which of the database's rows a change is about.
type identity struct {
	// id is one of the bases below and then a key, or nil if the change names no row.
	id []byte
	// isKey says that the table's key is that identity, and no other columns.
	isKey bool
	// bare says that id is a message key which names no column, and so may be no primary key.
	bare bool
}

// The bases of an identity. The last three are guesses, for changes that have no
// message key in a table that has no primary_key. Changes that they cannot settle are bad.
const (
	ofPrimaryKey = 'p'
	ofIDColumn   = 'i' // a column named id
	ofTableKey   = 'k'
	ofVersion    = 'v' // the table's key and time, once two rows have shared that key
)

const idColumn = "id"

func (i identity) basis() byte { return i.id[0] }

func joinID(basis byte, key []byte, arena *event.Arena) []byte {
	if key == nil {
		return nil
	}
	return arena.Keep(append(append(arena.Tail(), basis), key...))
}

// isOfAnotherTable reports whether a change with no message key has columns, but none
// of the table's key. Its id then says nothing about this table's rows.
func (r *rowReader) isOfAnotherTable(c *change, e *event.Event) bool {
	hasColumn := func(column *event.Path) bool { return column.In(c.raw) != nil }
	if c.row.Key != nil || c.partial || r.changelog.derivedKey || hasMessageKey(e.Message) || slices.ContainsFunc(r.key, hasColumn) {
		return false
	}
	for name := range event.Members(c.raw) {
		if !event.NameIs(name, idColumn) {
			return c.op != opDelete || r.idColumnOf(c.raw, e.Arena()) != nil && r.changelog.primaryKey == nil
		}
	}
	return false // a delete may have logged nothing but the id
}

func (r *rowReader) identify(c *change, e *event.Event) {
	arena := e.Arena()
	m := e.Message
	hasKey := hasMessageKey(m)
	switch {
	case r.changelog.primaryKey != nil:
		c.identity = r.identifyByColumns(c.raw, r.changelog.primaryKey, arena)
		if c.id == nil && hasKey {
			c.identity = r.identifyByColumns(m.KeyFields(arena), r.changelog.primaryKey, arena)
		}
	case hasKey:
		c.identity = r.identifyByMessage(m, c.raw, arena)
	default:
		r.guessIdentity(c, e)
	}
	if m == nil {
		return
	}
	for _, header := range m.Headers {
		switch header.Name {
		case oldKeyHeader:
			c.oldKey = r.idOfKey(&event.Message{Key: header.Value}, arena)
		case newKeyHeader:
			c.newKey = r.idOfKey(&event.Message{Key: header.Value}, arena)
		}
	}
}

func (r *rowReader) idOfKey(m *event.Message, arena *event.Arena) []byte {
	if r.changelog.primaryKey != nil {
		return r.identifyByColumns(m.KeyFields(arena), r.changelog.primaryKey, arena).id
	}
	return joinID(ofPrimaryKey, r.messageKey(m, 0, arena), arena)
}

func (r *rowReader) identifyByColumns(row []byte, columns []*event.Path, arena *event.Arena) identity {
	if !isObject(row) {
		return identity{}
	}
	id, ok := event.AppendKeyIn(append(arena.Tail(), ofPrimaryKey), row, columns, 0)
	if !ok {
		return identity{}
	}
	isKey := len(r.key) == 0 || len(columns) == len(r.key)
	for _, column := range columns {
		isKey = isKey && (len(r.key) == 0 || r.isKeyColumn(column.String()))
	}
	return identity{id: arena.Keep(id), isKey: isKey}
}

func (r *rowReader) identifyByMessage(m *event.Message, row []byte, arena *event.Arena) identity {
	i := identity{id: r.idOfKey(m, arena), isKey: true}
	if i.id == nil || len(r.key) == 0 || r.isKeyColumn("_key") {
		return i
	}
	key := m.KeyFields(arena)
	if !isObject(key) {
		i.bare = true
		// A bare value names no column. It is the key's if they are equal, unless that is chance.
		own, _ := event.AppendKeyIn(nil, row, r.key, 0)
		i.isKey = bytes.Equal(own, i.id[1:]) && !bytes.Equal(r.idColumnOf(row, arena), own)
		return i
	}
	fields := 0
	for name := range event.Members(key) {
		fields++
		i.isKey = i.isKey && r.isKeyColumn(string(event.Text(name)))
	}
	i.isKey = i.isKey && fields == len(r.key)
	return i
}

func (r *rowReader) isKeyColumn(name string) bool {
	return slices.Contains(r.changelog.keyColumns, name)
}

// idColumnOf returns a row's id as a key, or nil if it has none beside the table's key.
func (r *rowReader) idColumnOf(row []byte, arena *event.Arena) []byte {
	if r.isKeyColumn(idColumn) {
		return nil
	}
	if key, ok := event.AppendKey(arena.Tail(), event.Member(row, idColumn), 0); ok {
		return arena.Keep(key)
	}
	return nil
}

func (r *rowReader) guessIdentity(c *change, e *event.Event) {
	arena := e.Arena()
	c.identity = r.guessFrom(c.raw, arena)
	if c.id == nil && c.partial {
		r.intake.Shape(e, nil) // set makes the key, and is unlikely to need what is missing for that
		c.row.Key = r.rowKey(e)
		e.Fate = event.Active
		e.Err = nil
	}
	if c.id == nil {
		c.identity = identity{id: joinID(ofTableKey, c.row.Key, arena), isKey: true}
	}
	before := beforePath.In(e.Hidden)
	if c.op != opUpdate || !isObject(before) {
		return
	}
	c.formerID = r.guessFrom(before, arena).id
	c.formerAt = r.timeIn(before, c.record)
}

// timeIn returns the time that a database's row has before set, or NoTime.
func (r *rowReader) timeIn(row []byte, record *source.Record) event.Time {
	if r.timePath == nil {
		return event.NoTime
	}
	at, err := r.intake.TimeIn(r.timePath.In(row), record)
	if err != nil || intake.IsZeroSomewhere(at) {
		return event.NoTime
	}
	return at
}

func (r *rowReader) guessFrom(row []byte, arena *event.Arena) identity {
	if id := r.idColumnOf(row, arena); id != nil {
		return identity{id: joinID(ofIDColumn, id, arena)}
	}
	return r.guessByKey(row, arena)
}

func (r *rowReader) guessByKey(row []byte, arena *event.Arena) identity {
	if key, ok := event.AppendKeyIn(append(arena.Tail(), ofTableKey), row, r.key, r.normalize); ok && len(r.key) > 0 {
		return identity{id: arena.Keep(key), isKey: true}
	}
	return identity{}
}

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }
