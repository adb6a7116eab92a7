package event

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The names by which a pipeline reads and edits a record's key and headers.
const (
	KeyName     = "_key"
	HeadersName = "_headers"
)

// Message is what a topic's record has beside its value. Nothing changes it once
// an event refers to it, since forks of the event share it.
type Message struct {
	Key       []byte // as it was written; nil if there is none
	KeyJSON   []byte // the key as a valid JSON value, if a format or a step has given it one
	Headers   []Header
	Timestamp Time // NoTime if the record has none
	// Position is nil, but for a record of a test, whose Place is in the test's file.
	// It is an object with _topic, _partition and _offset, for Event.Hidden.
	Position []byte
}

// Header is one header of a record. Names may repeat, and a value may be nil.
type Header struct {
	Name  string
	Value []byte
}

// HeadersValue returns the headers as an object of texts. Of those with one name
// it has the last.
func (m *Message) HeadersValue(arena *Arena) []byte {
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
			object = AppendBytes(object, header.Value)
		}
	}
	return arena.Keep(append(object, '}'))
}

// AppendBytes appends data as a JSON string, in base64 if it is not UTF-8.
func AppendBytes(dst, data []byte) []byte {
	if utf8.Valid(data) {
		return AppendString(dst, data)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// findInMessage resolves the names of a record's parts, which cost nothing until they are read.
func (e *Event) findInMessage(p *Path) []byte {
	arena := &e.batch.derived
	name := p.parts[0]
	switch {
	case name == HeadersName:
		return find(e.Message.HeadersValue(arena), p.parts[1:], p.tails[1:])
	case name == KeyName && len(p.parts) > 1:
		return find(e.Message.KeyFields(arena), p.parts[1:], p.tails[1:])
	case name == KeyName && p.namesRow:
		return e.Message.rowKeyValue(arena)
	case name == KeyName:
		return e.Message.KeyValue(arena)
	case isPositionName(p.text):
		return e.Place.position(p.text, arena)
	}
	return nil
}

func isPositionName(name string) bool {
	return name == "_topic" || name == "_partition" || name == "_offset"
}

// position returns the value of a position's name, or nil for a place that is in no topic.
func (p Place) position(name string, arena *Arena) []byte {
	topic, partition, ok := p.topicAndPartition()
	switch {
	case !ok:
		return nil
	case name == "_topic":
		return arena.Keep(AppendString(arena.Tail(), topic))
	case name == "_partition":
		return arena.Keep(append(arena.Tail(), partition...))
	}
	return arena.Keep(strconv.AppendInt(arena.Tail(), p.Line, 10))
}

// PositionOf returns the Position of a Message.
func PositionOf(topic string, partition int, offset int64) []byte {
	name := []byte("null") // only an event that is tried out has no topic
	if topic != "" {
		name = AppendString(nil, topic)
	}
	return fmt.Appendf(nil, `{"_topic":%s,"_partition":%d,"_offset":%d}`, name, partition, offset)
}

// PartitionOrigin returns the Origin of the records of a topic's partition. The
// Line of each is its offset.
func PartitionOrigin(topic string, partition int32) string {
	return fmt.Sprintf("%s[%d]", topic, partition)
}

// topicAndPartition takes a PartitionOrigin apart.
func (p Place) topicAndPartition() (topic, partition string, ok bool) {
	origin, closed := strings.CutSuffix(p.Origin, "]")
	topic, partition, opened := strings.Cut(origin, "[")
	return topic, partition, closed && opened && IsNumber([]byte(partition))
}

// inTopic spells out a place whose origin is a PartitionOrigin.
func (p Place) inTopic(err error) error {
	topic, partition, ok := p.topicAndPartition()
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
		line = append(line, text[i:end]...)
		i = skipSpace(text, end)
	}
	return arena.Keep(line)
}
