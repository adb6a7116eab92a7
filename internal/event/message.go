package event

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Message is what a topic's record has beside its value. Nothing changes it once
// an event refers to it, since forks of the event share it.
type Message struct {
	Key       []byte // as it was written; nil if there is none
	KeyJSON   []byte // the key as a valid JSON value, if a schema decoded it
	Headers   []Header
	Timestamp Time // NoTime if the record has none
}

// Header is one header of a record. Names may repeat, and a value may be nil.
type Header struct {
	Name  string
	Value []byte
}

// KeyValue returns the key as a JSON value, or nil. A JSON object is itself, less
// any {schema, payload} wrapper. Other bytes are text: base64 if they are not UTF-8.
func (m *Message) KeyValue(arena *Arena) []byte {
	switch {
	case m.KeyJSON != nil:
		return m.KeyJSON
	case m.Key == nil:
		return nil
	case len(m.Key) > 0 && m.Key[0] == '{' && Validate(m.Key) == nil:
		return unwrapPayload(Compact(m.Key, arena))
	}
	return arena.Keep(appendBytes(arena.Tail(), m.Key))
}

func unwrapPayload(object []byte) (payload []byte) {
	members := 0
	for name, value := range Members(object) {
		if members++; NameIs(name, "payload") {
			payload = value
		} else if !NameIs(name, "schema") || value[0] != '{' && !IsNull(value) {
			return object
		}
	}
	if members != 2 || payload == nil {
		return object
	}
	return payload
}

// headersValue returns the headers as an object of texts. Of those with one name
// it has the last.
func (m *Message) headersValue(arena *Arena) []byte {
	object := append(arena.Tail(), '{')
next:
	for i, header := range m.Headers {
		for _, later := range m.Headers[i+1:] {
			if later.Name == header.Name {
				continue next
			}
		}
		object = append(AppendString(AppendComma(object), strings.ToValidUTF8(header.Name, "\uFFFD")), ':')
		if header.Value == nil {
			object = append(object, Null...)
		} else {
			object = appendBytes(object, header.Value)
		}
	}
	return arena.Keep(append(object, '}'))
}

func appendBytes(dst, data []byte) []byte {
	if utf8.Valid(data) {
		return AppendString(dst, data)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// findInMessage resolves _key and _headers, which cost nothing until they are read.
func (e *Event) findInMessage(p *Path) []byte {
	switch p.parts[0] {
	case "_key":
		return find(e.Message.KeyValue(&e.batch.derived), p.parts[1:], p.tails[1:])
	case "_headers":
		return find(e.Message.headersValue(&e.batch.derived), p.parts[1:], p.tails[1:])
	}
	return nil
}

// PartitionOrigin returns the Origin of the records of a topic's partition. The
// Line of each is its offset.
func PartitionOrigin(topic string, partition int32) string {
	return fmt.Sprintf("%s[%d]", topic, partition)
}

// inTopic spells out a place whose origin is a PartitionOrigin.
func (p Place) inTopic(err error) error {
	topic, partition, ok := strings.Cut(strings.TrimSuffix(p.Origin, "]"), "[")
	if !ok {
		return err
	}
	return fmt.Errorf("%w, in topic %s, partition %s, offset %d", err, topic, partition, p.Line)
}

// Compact returns JSON text on one line. Text that has no line break, or is not
// valid, is returned as it is.
func Compact(text []byte, arena *Arena) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 || Validate(text) != nil {
		return text
	}
	line := arena.Tail()
	for i := skipSpace(text, 0); i < len(text); {
		end := i + 1
		if text[i] == '"' {
			end = stringEnd(text, end)
		}
		line, i = append(line, text[i:end]...), skipSpace(text, end)
	}
	return arena.Keep(line)
}
