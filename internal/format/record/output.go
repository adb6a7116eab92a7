package record

import (
	"bytes"
	"errors"
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// Serializer appends a JSON value as a schema has it written.
type Serializer func(dst, value []byte) ([]byte, error)

// Output decides the key of each record of a topic output, and which records are
// tombstones. Of a destination, it decides only which events delete. It is safe for concurrent use.
type Output struct {
	Topic string // "" for a destination
	// DeleteWhen is nil for the default, which needs no expression's machinery.
	DeleteWhen *expr.Program

	title       string
	key         []*event.Path
	format      Format
	deleted, op *event.Path
}

// NewOutput compiles an output's settings.
func NewOutput(out *config.Output, layout *event.Layout) (o *Output, err error) {
	o = &Output{Topic: out.Topic, format: Format(out.KeyFormat), deleted: layout.Path("_deleted"), op: layout.Path("_op")}
	o.title = "output " + out.Name
	if out.Topic != "" {
		o.title = "topic " + out.Topic
	}
	for _, field := range out.Key {
		o.key = append(o.key, layout.Path(field))
	}
	if out.DeleteWhen != "" {
		o.DeleteWhen, err = expr.Compile(out.DeleteWhen, layout)
	}
	return o, err
}

// Key says what AppendKey has written.
type Key uint8

// A record has no key, the very bytes of its event's message, or others.
const (
	NoKey Key = iota
	Passed
	Made
)

// AppendKey appends the key of an event's record. serialize is that of a format with a schema.
func (o *Output) AppendKey(dst []byte, e *event.Event, serialize Serializer) ([]byte, Key, error) {
	if len(o.key) == 0 && o.format == "" {
		return pass(dst, e.Message)
	}
	value, isOwn := o.keyValue(e)
	if isOwn && o.keepsBytes(e.Message) {
		return pass(dst, e.Message)
	}
	if event.IsNull(value) {
		return dst, NoKey, nil
	}
	longer, err := o.appendValue(dst, value, e.Arena(), serialize)
	if err == nil {
		return longer, Made, nil
	}
	if e.Fate == event.Failed {
		return pass(dst, e.Message) // a report has nowhere else to go
	}
	return nil, NoKey, fmt.Errorf("the key for topic %s: %w", o.Topic, err)
}

func pass(dst []byte, m *event.Message) ([]byte, Key, error) {
	if m == nil || m.Key == nil {
		return dst, NoKey, nil
	}
	return append(dst, m.Key...), Passed, nil
}

// keyValue returns one field, or several as an object, which a table reads back as
// the same composite key. isOwn says that this is the key of the event's message.
func (o *Output) keyValue(e *event.Event) (value []byte, isOwn bool) {
	arena := e.Arena()
	switch {
	case len(o.key) == 0 && e.Message == nil:
		return nil, false
	case len(o.key) == 0:
		return e.Message.KeyValue(arena), true
	case len(o.key) == 1:
		value = e.Get(o.key[0])
		mayBeOwn := e.Message != nil && o.key[0].String() == event.KeyName
		return value, mayBeOwn && bytes.Equal(value, e.Message.KeyValue(arena))
	}
	object := append(arena.Tail(), '{')
	for _, field := range o.key {
		value = e.Get(field)
		if value == nil {
			value = event.Null
		}
		object = append(append(event.AppendString(event.AppendComma(object), field.String()), ':'), value...)
	}
	return arena.Keep(append(object, '}')), false
}

// keepsBytes reports whether a key that is passed on is already in the output's format.
func (o *Output) keepsBytes(m *event.Message) bool {
	switch o.format {
	case "":
		return true
	case Long, Int:
		return len(m.Key) == o.format.width() && m.KeyLooksBinary()
	case Bytes:
		return m.KeyJSON == nil || !bytes.Equal(m.Key, event.Text(m.KeyJSON)) // else a step has set it, in base64
	default:
		return false
	}
}

func (o *Output) appendValue(dst, value []byte, arena *event.Arena, serialize Serializer) ([]byte, error) {
	if serialize == nil {
		return o.format.Append(dst, value)
	}
	longer, err := serialize(dst, value)
	if err == nil || len(o.key) != 1 || value[0] == '{' {
		return longer, err
	}
	// The schema of a key of one field may be that of the field, or of a record that has it.
	object := append(event.AppendString(append(arena.Tail(), '{'), o.key[0].String()), ':')
	longer, recordErr := serialize(dst, arena.Keep(append(append(object, value...), '}')))
	if recordErr != nil {
		return nil, fmt.Errorf("%w; as the field of a record, %w", err, recordErr)
	}
	return longer, nil
}

var errKeylessDelete = errors.New("this event is a delete and has no key, so no tombstone can stand for it; " +
	"set the output's key to fields that deletes have, or its delete_when to false to write them as they are")

// Deletes reports whether an event's record, which has the given key, is a tombstone.
func (o *Output) Deletes(e *event.Event, key Key) (deletes bool, err error) {
	switch {
	case o.DeleteWhen != nil || o.key != nil:
	case e.Change == event.Provisional:
		return false, nil // many results share the key that a step gives them, so a tombstone would not say which is gone
	case key == NoKey:
		return false, nil // a topic without keys is a plain log, whose records delete nothing
	}
	deletes, err = o.isDelete(e)
	if deletes && key == NoKey {
		return false, fmt.Errorf("topic %s: %w", o.Topic, errKeylessDelete)
	}
	return deletes, err
}
