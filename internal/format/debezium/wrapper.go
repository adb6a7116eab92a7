package debezium

import (
	"bytes"

	"example.com/garnish/internal/data/event"
)

// Unwrap returns the payload of a value in Kafka Connect's {schema, payload}
// wrapper, with its logical types decoded. Any other value is returned as it is.
func (d *Decoder) Unwrap(value []byte, arena *event.Arena) ([]byte, error) {
	if !startsAsWrapper(value) || event.Validate(value) != nil {
		return value, nil
	}
	m := readEnvelope(value)
	hasSchema := m.schema != nil && (event.IsNull(m.schema) || event.Member(m.schema, "type") != nil)
	if m.members != 2 || m.payload == nil || !hasSchema {
		return value, nil
	}
	if event.IsNull(m.schema) {
		return m.payload, nil
	}
	root, err := d.planOf(m.schema)
	if root == nil {
		return m.payload, err
	}
	built, err := root.append(arena.Tail(), m.payload)
	if err != nil {
		return nil, err
	}
	return arena.Keep(built), nil
}

// startsAsWrapper spares other values a pass over their text.
func startsAsWrapper(value []byte) bool {
	rest, isObject := bytes.CutPrefix(value, []byte("{"))
	for len(rest) > 0 && rest[0] == ' ' {
		rest = rest[1:]
	}
	return isObject && (bytes.HasPrefix(rest, []byte(`"schema"`)) || bytes.HasPrefix(rest, []byte(`"payload"`)))
}
