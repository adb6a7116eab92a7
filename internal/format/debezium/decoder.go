// Package debezium reads Debezium's JSON change messages.
package debezium

import (
	"bytes"
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
)

// Change is what one message does to a table. Its slices point into the message
// or the arena, and must not be written to.
type Change struct {
	Row    []byte // the new row; for a delete the old one; {} where there is none
	Hidden []byte // {"_op":…,"_before":…,"_source":…}

	Delete   bool
	Truncate bool // every row of the table is deleted
	Partial  bool // Row has placeholders for unchanged columns; see Complete
}

// Decoder reads messages. The zero value is ready, and safe for concurrent use.
type Decoder struct {
	Zoning Zoning
	// RowOp, unless it is "", is the op that a plain row is taken to have. Otherwise such a row is an error.
	RowOp string

	schemas schemaCache
}

func (d *Decoder) planOf(schema []byte) (*plan, error) { return d.schemas.get(schema, d.Zoning) }

var (
	noRow = []byte("{}")

	errNoOp = errors.New(`not a Debezium change: it has no "op"; if the records are plain rows, remove the changelog setting`)
)

// Decode reads one message. For one that changes no row (a tombstone, a
// heartbeat, a schema change, a transaction's bounds or a logical message), ok
// is false. Logical types are decoded only if the message carries its schema.
func (d *Decoder) Decode(message []byte, arena *event.Arena) (c Change, ok bool, err error) {
	if len(message) == 0 {
		return Change{}, false, nil
	}
	if err := event.Validate(message); err != nil {
		return Change{}, false, err
	}
	message = bytes.TrimSpace(message)
	m := readEnvelope(message)
	if d.RowOp != "" && message[0] == '{' && !m.isChange() {
		m = envelope{op: event.AppendString(nil, d.RowOp), before: event.Null, after: message, source: event.Null}
	}
	schema := m.schema
	if m.op == nil && m.payload != nil {
		message = m.payload
		m = readEnvelope(message)
	}
	switch {
	case event.IsNull(message):
		return Change{}, false, nil
	case message[0] != '{':
		return Change{}, false, fmt.Errorf("a Debezium change must be an object, not %s", event.KindOf(message))
	case m.op == nil && isNotice(message):
		return Change{}, false, nil
	case m.op == nil:
		return Change{}, false, errNoOp
	}
	switch string(event.Text(m.op)) {
	case "r", "c", "u":
	case "d":
		c.Delete = true
	case "t":
		c.Truncate = true
	case "m":
		return Change{}, false, nil
	default:
		return Change{}, false, fmt.Errorf("unknown Debezium op %.20s; it must be r, c, u, d, t or m", m.op)
	}
	if err := d.decodeTypes(&m, schema, arena); err != nil {
		return Change{}, false, err
	}
	c.Row, err = m.row(c)
	if err != nil {
		return Change{}, false, err
	}
	c.Hidden, c.Partial = m.hidden(arena), hasPlaceholder(c.Row)
	return c, true, nil
}

// Key returns the payload of a message key that carries its schema, with logical
// types decoded as they are in rows. It returns nil if there are none to decode.
func (d *Decoder) Key(key []byte, arena *event.Arena) ([]byte, error) {
	if len(key) == 0 || key[0] != '{' || event.Validate(key) != nil {
		return nil, nil
	}
	m := readEnvelope(event.Compact(key, arena))
	if m.payload == nil || m.schema == nil || m.schema[0] != '{' {
		return nil, nil
	}
	root, err := d.planOf(m.schema)
	if root == nil {
		return nil, err
	}
	built, err := root.append(arena.Tail(), m.payload)
	if err != nil {
		return nil, err
	}
	return arena.Keep(built), nil
}

// envelope holds the members of a change, or of the wrapper around one.
type envelope struct {
	schema, payload           []byte
	op, before, after, source []byte
	members                   int
}

func readEnvelope(object []byte) envelope {
	m := envelope{before: event.Null, after: event.Null, source: event.Null}
	for name, value := range event.Members(object) {
		m.members++
		switch string(event.Text(name)) {
		case "schema":
			m.schema = value
		case "payload":
			m.payload = value
		case "op":
			m.op = value
		case "before":
			m.before = value
		case "after":
			m.after = value
		case "source":
			m.source = value
		}
	}
	return m
}

// isChange tells a change from a row that has a column named op.
func (m *envelope) isChange() bool {
	return m.op != nil && (m.after[0] == '{' || m.before[0] == '{' || string(m.op) == `"t"`)
}

// isNotice reports whether an object with no op is one that Debezium sends
// beside its changes. It is strict, so that plain rows are not skipped in silence.
func isNotice(object []byte) bool {
	has := func(name string) bool { return event.Member(object, name) != nil }
	if has("source") && (has("ddl") || has("tableChanges")) || has("status") && has("event_count") && has("data_collections") {
		return true
	}
	for name := range event.Members(object) {
		if !event.NameIs(name, "ts_ms") && !event.NameIs(name, "ts_us") && !event.NameIs(name, "ts_ns") {
			return false
		}
	}
	return has("ts_ms")
}

func (d *Decoder) decodeTypes(m *envelope, schema []byte, arena *event.Arena) error {
	if event.IsNull(schema) {
		return nil
	}
	root, err := d.planOf(schema)
	if root == nil {
		return err
	}
	decode := func(name string, value []byte) []byte {
		plan := root.fields[name]
		if plan == nil || err != nil {
			return value
		}
		var built []byte
		built, err = plan.append(arena.Tail(), value)
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
			return nil
		}
		return arena.Keep(built)
	}
	m.before = decode("before", m.before)
	m.after = decode("after", m.after)
	m.source = decode("source", m.source)
	return err
}

func (m *envelope) row(c Change) ([]byte, error) {
	name, row := "after", m.after
	if c.Delete {
		name, row = "before", m.before
	}
	switch {
	case c.Truncate, c.Delete && event.IsNull(row):
		return noRow, nil
	case row[0] != '{':
		return nil, fmt.Errorf("a Debezium change with op %s must have an object in %q, not %s", m.op, name, event.KindOf(row))
	}
	return row, nil
}

func (m *envelope) hidden(arena *event.Arena) []byte {
	built := append(append(arena.Tail(), `{"_op":`...), m.op...)
	built = append(append(built, `,"_before":`...), m.before...)
	built = append(append(built, `,"_source":`...), m.source...)
	return arena.Keep(append(built, '}'))
}
