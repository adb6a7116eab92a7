// Package record is the part of a topic's record that is not its value, as a
// pipeline sees it: the formats of keys, and what an output makes of an event.
package record

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
)

// Format is a key_format. The zero value leaves a key to event.Message.KeyValue.
type Format string

// The formats. Long and Int are big-endian, as Java's serializers write them.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Long     Format = "long"
	Int      Format = "int"
	Bytes    Format = "bytes"
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
)

// HasSchema reports whether keys are written with a Schema Registry's schema.
func (f Format) HasSchema() bool { return f == Avro || f == Protobuf }

// width returns the size in bytes of a number's key, or 0 for other formats.
func (f Format) width() int {
	switch f {
	case Long:
		return 8
	case Int:
		return 4
	default:
		return 0
	}
}

// Decode returns the JSON value of a key whose format has no schema.
func (f Format) Decode(key []byte, arena *event.Arena) ([]byte, error) {
	value := arena.Tail()
	switch f {
	case Long, Int:
		if len(key) != f.width() {
			return nil, fmt.Errorf("it has %d bytes, and key_format: %s needs %d", len(key), f, f.width())
		}
		value = strconv.AppendInt(value, readNumber(key), 10)
	case Bytes:
		value = append(base64.StdEncoding.AppendEncode(append(value, '"'), key), '"')
	case JSON:
		if err := event.Validate(key); err != nil {
			return nil, fmt.Errorf("it is not JSON, which key_format: json needs: %w", err)
		}
		return event.Compact(bytes.TrimSpace(key), arena), nil
	default:
		if !utf8.Valid(key) {
			return nil, errors.New("it is not UTF-8, which key_format: text needs")
		}
		value = event.AppendString(value, key)
	}
	return arena.Keep(value), nil
}

func readNumber(key []byte) int64 {
	if len(key) == Int.width() {
		return int64(int32(binary.BigEndian.Uint32(key)))
	}
	return int64(binary.BigEndian.Uint64(key))
}

// Append appends the key for a JSON value that is not null. A format that has a
// schema is left to its serializer, and written as text here.
func (f Format) Append(dst, value []byte) ([]byte, error) {
	switch f {
	case Long, Int:
		return f.appendNumber(dst, value)
	case JSON:
		return append(dst, value...), nil
	case Bytes:
		longer, err := base64.StdEncoding.AppendDecode(dst, event.Text(value))
		if err != nil || value[0] != '"' {
			return nil, fmt.Errorf("key_format: bytes needs text in base64, not %.60s", value)
		}
		return longer, nil
	default:
		return event.AppendText(dst, value), nil
	}
}

// appendNumber takes what is one key to a join for one number: 42, 42.0 and "42".
func (f Format) appendNumber(dst, value []byte) ([]byte, error) {
	var scratch [24]byte
	digits, _ := event.AppendKey(scratch[:0], value, 0)
	number, err := strconv.ParseInt(string(digits), 10, 8*f.width())
	if err != nil {
		return nil, fmt.Errorf("key_format: %s needs a whole number of %d bits, not %.60s", f, 8*f.width(), value)
	}
	if f == Int {
		return binary.BigEndian.AppendUint32(dst, uint32(number)), nil
	}
	return binary.BigEndian.AppendUint64(dst, uint64(number)), nil
}

// Typed completes a message whose key a person has typed, in a test or a question,
// as _key would show it.
func (f Format) Typed(m *event.Message) error {
	if f == "" || m.Key == nil {
		return nil
	}
	value := event.AppendString(nil, m.Key)
	if f != Text && f != Bytes && event.Validate(m.Key) == nil {
		value = bytes.TrimSpace(m.Key)
	}
	key, err := f.Append(nil, value)
	if err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	m.Key, m.KeyJSON = key, value
	return nil
}
