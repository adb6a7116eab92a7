package event

import (
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
)

// appendStored appends what cutMessage reads: the timestamp as 8 bytes, both
// forms of the key, the number of headers, and each header's name and value.
func (m *Message) appendStored(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(m.Timestamp))
	dst = wire.AppendField(dst, m.Key)
	dst = wire.AppendField(dst, m.KeyJSON)
	dst = binary.AppendUvarint(dst, uint64(len(m.Headers)))
	for _, header := range m.Headers {
		dst = AppendSized(dst, header.Name)
		dst = wire.AppendField(dst, header.Value)
	}
	return dst
}

// cutMessage takes a stored message from the start of data, and points into it.
func (r *Restorer) cutMessage(b *Batch, data []byte) (m *Message, rest []byte, ok bool) {
	const timestampBytes = 8
	if len(data) < timestampBytes {
		return nil, nil, false
	}
	key, rest, keyOK := cutNullable(data[timestampBytes:])
	keyJSON, rest, jsonOK := cutNullable(rest)
	count, skip := binary.Uvarint(rest)
	if !keyOK || !jsonOK || skip <= 0 || keyJSON != nil && (Validate(keyJSON) != nil || skipSpace(keyJSON, 0) > 0) {
		return nil, nil, false
	}
	rest = rest[skip:]
	first := len(b.headers)
	for range count {
		name, after, nameOK := CutSized(rest)
		value, after, valueOK := cutNullable(after)
		rest = after
		if !nameOK || !valueOK {
			return nil, nil, false
		}
		b.headers = append(b.headers, Header{Name: r.name(name), Value: value})
	}
	b.messages = append(b.messages, Message{
		Key: key, KeyJSON: keyJSON, Headers: b.headers[first:len(b.headers):len(b.headers)],
		Timestamp: Time(binary.LittleEndian.Uint64(data)),
	})
	return &b.messages[len(b.messages)-1], rest, true
}

// cutNullable is wire.CutField, but tells damage from nil.
func cutNullable(data []byte) (part, rest []byte, ok bool) {
	size, skip := binary.Uvarint(data)
	switch {
	case skip <= 0 || size > uint64(len(data)-skip)+1:
		return nil, nil, false
	case size == 0:
		return nil, data[skip:], true
	}
	end := skip + int(size) - 1
	return data[skip:end:end], data[end:], true
}
