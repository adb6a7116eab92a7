package event

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// This file is how a message's key is read where no format has been named for it.

// structPrefix starts what Kafka Connect's StringConverter makes of a struct.
var structPrefix = []byte("Struct{")

// KeyValue returns the key as a JSON value, or nil. A JSON object or string is itself,
// less any {schema, payload} wrapper. Other bytes are text: base64 if they are not UTF-8.
func (m *Message) KeyValue(arena *Arena) []byte {
	switch {
	case m.KeyJSON != nil:
		return m.KeyJSON
	case m.Key == nil:
		return nil
	case startsAsJSON(m.Key) && Validate(m.Key) == nil:
		return unwrapPayload(Compact(bytes.TrimSpace(m.Key), arena))
	}
	return arena.Keep(AppendBytes(arena.Tail(), m.Key))
}

// KeyFields is KeyValue, but for a key such as Struct{id=1}, which it makes an object.
func (m *Message) KeyFields(arena *Arena) []byte {
	if m.KeyJSON == nil {
		if object, ok := appendStruct(arena.Tail(), m.Key); ok {
			return arena.Keep(object)
		}
	}
	return m.KeyValue(arena)
}

// KeyIsPlain reports whether the key's bytes are text that stands for nothing but itself.
func (m *Message) KeyIsPlain() bool {
	return m.KeyJSON == nil && len(m.Key) > 0 && !startsAsJSON(m.Key) && !bytes.HasPrefix(m.Key, structPrefix) && utf8.Valid(m.Key)
}

// KeyLooksBinary reports whether nothing has decoded the key, and no person would write it.
func (m *Message) KeyLooksBinary() bool {
	return m.KeyJSON == nil && (bytes.IndexByte(m.Key, 0) >= 0 || !utf8.Valid(m.Key))
}

func startsAsJSON(key []byte) bool { return len(key) > 0 && (key[0] == '{' || key[0] == '"') }

func unwrapPayload(object []byte) (payload []byte) {
	members := 0
	for name, value := range Members(object) {
		members++
		if NameIs(name, "payload") {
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

// appendStruct appends Struct{a=1,b=x} as an object. That form has no types and
// no escapes, so only whole numbers become numbers, and a comma ends a value only
// before a name and an equals sign.
func appendStruct(dst, key []byte) (object []byte, ok bool) {
	rest, opens := bytes.CutPrefix(key, structPrefix)
	rest, closes := bytes.CutSuffix(rest, []byte("}"))
	if !opens || !closes || !startsWithField(rest) || bytes.Contains(rest, structPrefix) || !utf8.Valid(rest) {
		return nil, false
	}
	dst = append(dst, '{')
	for len(rest) > 0 {
		var name, value []byte
		name, rest, _ = bytes.Cut(rest, []byte("="))
		value, rest = cutStructValue(rest)
		dst = append(AppendString(AppendComma(dst), name), ':')
		if string(value) == "0" || isCount(bytes.TrimPrefix(value, []byte("-"))) {
			dst = append(dst, value...)
		} else {
			dst = AppendString(dst, value)
		}
	}
	return append(dst, '}'), true
}

func cutStructValue(fields []byte) (value, rest []byte) {
	for i, c := range fields {
		if c == ',' && startsWithField(fields[i+1:]) {
			return fields[:i], fields[i+1:]
		}
	}
	return fields, nil
}

func startsWithField(text []byte) bool {
	end := slices.IndexFunc(text, func(c byte) bool { return !isOfName(c) })
	return end > 0 && text[end] == '='
}

func isOfName(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z' || c >= utf8.RuneSelf
	return isLetter || isDigit(c) || c == '_' || c == '-' || c == '$'
}

// AppendStructKey appends the key under which a table files a message key such as
// Struct{id=1}. ok is false for any other text.
func AppendStructKey(dst, text []byte, n Normalize) (key []byte, ok bool) {
	object, ok := appendStruct(nil, text)
	if !ok {
		return nil, false
	}
	var fields [][]byte
	for _, field := range Members(object) {
		fields = append(fields, field)
	}
	if len(fields) == 1 {
		return AppendKey(dst, fields[0], n)
	}
	for _, field := range fields {
		dst, ok = AppendKeyPart(dst, field, n)
		if !ok {
			return nil, false
		}
	}
	return dst, true
}

// rowKeyValue returns a value whose key is that of the row which a table would file
// under this message's key: a struct is its fields in order.
func (m *Message) rowKeyValue(arena *Arena) []byte {
	value := m.KeyFields(arena)
	fields, only := 0, value
	for _, field := range Members(value) {
		fields, only = fields+1, field
	}
	if fields <= 1 {
		return only
	}
	key := arena.Tail()
	for _, field := range Members(value) {
		var ok bool
		key, ok = AppendKeyPart(key, field, 0)
		if !ok {
			return nil
		}
	}
	key = arena.Keep(key)
	return arena.Keep(AppendString(arena.Tail(), key))
}
