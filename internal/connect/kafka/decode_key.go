package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
)

// key gives a message the JSON of a key that has a format or a schema.
func (d decoder) key(m *event.Message, arena *event.Arena) (err error) {
	switch {
	case m.Key == nil:
	case d.keyFormat == "":
		m.KeyJSON, err = d.unnamedKey(m, arena)
	case d.keyFormat.HasSchema():
		m.KeyJSON, err = d.framedKey(m, arena)
	case d.keyFormat == record.JSON:
		m.KeyJSON, err = d.jsonKey(m.Key, arena)
	default:
		m.KeyJSON, err = d.keyFormat.Decode(m.Key, arena)
	}
	if err != nil {
		m.KeyJSON = nil
		return fmt.Errorf("the key: %w", err)
	}
	return nil
}

// unnamedKey leaves a key that only looks framed, as a binary number may, as it is.
func (d decoder) unnamedKey(m *event.Message, arena *event.Arena) ([]byte, error) {
	if d.codec != nil && looksFramed(m) {
		if value, err := d.framedKey(m, arena); err == nil || has[*event.FatalError](err) {
			return value, err
		}
	}
	if d.envelopes {
		return d.connect.Key(m.Key, arena)
	}
	return nil, nil
}

func looksFramed(m *event.Message) bool {
	hasID := hasPrefix(m.Key) && binary.BigEndian.Uint32(m.Key[1:]) != 0
	return hasID || headerIndex(m.Headers, event.KeySchemaHeader) >= 0
}

func (d decoder) framedKey(m *event.Message, arena *event.Arena) ([]byte, error) {
	var headers []event.Header
	if at := headerIndex(m.Headers, event.KeySchemaHeader); at >= 0 {
		headers = []event.Header{{Name: valueSchemaHeader, Value: m.Headers[at].Value}}
	}
	text, err := d.codec.Decode(d.ctx, d.keySubject, d.connect.Zoning, m.Key, headers, arena)
	if err != nil {
		return nil, err
	}
	return event.Compact(bytes.TrimSpace(text), arena), event.Validate(text)
}

func (d decoder) jsonKey(key []byte, arena *event.Arena) ([]byte, error) {
	value, err := record.JSON.Decode(key, arena)
	if err != nil {
		return nil, err
	}
	return d.connect.Unwrap(value, arena)
}
