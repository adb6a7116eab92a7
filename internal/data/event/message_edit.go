package event

import (
	"bytes"
	"fmt"
	"slices"
)

// KeySchemaHeader names the schema of a key in a Schema Registry, in place of a prefix.
const KeySchemaHeader = "__key_schema_id"

// editRecord puts value at a path within _key or _headers, or removes what is there
// if value is nil. A field of that name in the event's text would hide the edit
// from later steps, so it follows suit.
func (e *Event) editRecord(p *Path, value []byte) error {
	inText := e.findInText(p) != nil
	if err := e.editMessage(p, value); err != nil {
		return p.blocked(err)
	}
	if inText {
		return e.edit(p, value)
	}
	return nil
}

// editMessage gives the event an edited copy of its message, which its forks may share.
func (e *Event) editMessage(p *Path, value []byte) (err error) {
	if value == nil && (e.Message == nil || e.findInMessage(p) == nil) {
		return nil
	}
	b := e.batch
	m := Message{Timestamp: NoTime}
	if e.Message != nil {
		m = *e.Message
	}
	switch {
	case p.parts[0] == KeyName:
		err = b.editKey(&m, p, value)
	case len(p.parts) > 1:
		b.editHeader(&m, p.tails[1], value)
	default:
		err = b.replaceHeaders(&m, value)
	}
	if err == nil {
		b.messages = append(b.messages, m)
		e.Message = &b.messages[len(b.messages)-1]
	}
	return err
}

func (b *Batch) editKey(m *Message, p *Path, value []byte) error {
	if len(p.parts) > 1 {
		fields := m.KeyFields(&b.derived)
		edited, err := appendEdited(b.derived.Tail(), fields, p.parts[1:], p.tails[1:], value)
		if err != nil {
			return err
		}
		value = b.derived.Keep(edited)
	}
	if m.Key != nil && bytes.Equal(value, m.KeyValue(&b.derived)) {
		return nil // it keeps its bytes
	}
	if IsNull(value) {
		m.Key, m.KeyJSON = nil, nil
	} else {
		m.Key = Text(value)
		m.KeyJSON = value
	}
	b.editHeader(m, KeySchemaHeader, nil)
	return nil
}

// editHeader removes every header of a name, and then adds one unless value is nil.
func (b *Batch) editHeader(m *Message, name string, value []byte) {
	first := len(b.headers)
	for _, header := range m.Headers {
		if header.Name != name {
			b.headers = append(b.headers, header)
		}
	}
	if value != nil {
		b.headers = append(b.headers, Header{Name: name, Value: headerBytes(value)})
	}
	m.Headers = slices.Clip(b.headers[first:])
}

// replaceHeaders keeps the bytes of the headers that object has as they were read.
func (b *Batch) replaceHeaders(m *Message, object []byte) error {
	if !IsNull(object) && object[0] != '{' {
		return fmt.Errorf("headers are an object, not %s", KindOf(object))
	}
	first := len(b.headers)
	for name, value := range Members(object) {
		header := Header{Name: string(Text(name)), Value: headerBytes(value)}
		for _, old := range m.Headers {
			if old.Name == header.Name && bytes.Equal(AppendBytes(b.derived.Tail(), old.Value), value) {
				header.Value = old.Value
			}
		}
		b.headers = append(b.headers, header)
	}
	m.Headers = slices.Clip(b.headers[first:])
	return nil
}

func headerBytes(value []byte) []byte {
	if IsNull(value) {
		return nil
	}
	return Text(value)
}
