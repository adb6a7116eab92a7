package event

import "encoding/binary"

// appendStored appends what cutMessage reads: the timestamp as 8 bytes, both
// forms of the key, the number of headers, and each header's name and value.
func (m *Message) appendStored(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(m.Timestamp))
	dst = binary.AppendUvarint(AppendNullable(AppendNullable(dst, m.Key), m.KeyJSON), uint64(len(m.Headers)))
	for _, header := range m.Headers {
		dst = AppendNullable(AppendSized(dst, header.Name), header.Value)
	}
	return dst
}

// cutMessage takes a stored message from the start of data, and points into it.
func (r *Restorer) cutMessage(b *Batch, data []byte) (m *Message, rest []byte, ok bool) {
	const timestampBytes = 8
	if len(data) < timestampBytes {
		return nil, nil, false
	}
	key, rest, keyOK := CutNullable(data[timestampBytes:])
	keyJSON, rest, jsonOK := CutNullable(rest)
	count, skip := binary.Uvarint(rest)
	if !keyOK || !jsonOK || skip <= 0 || keyJSON != nil && (Validate(keyJSON) != nil || skipSpace(keyJSON, 0) > 0) {
		return nil, nil, false
	}
	rest = rest[skip:]
	first := len(b.headers)
	for range count {
		name, after, nameOK := CutSized(rest)
		value, after, valueOK := CutNullable(after)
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

// AppendNullable is AppendSized for a part that may be nil, which differs from empty.
func AppendNullable(dst, part []byte) []byte {
	if part == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(part))+1), part...)
}

// CutNullable takes what AppendNullable wrote from the start of data.
func CutNullable(data []byte) (part, rest []byte, ok bool) {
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
