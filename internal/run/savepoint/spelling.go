package savepoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
)

// AppendKeyJSON appends a key as text or, if the step's has several fields, as a
// list of texts. It is not ok if ParseKey would not give the key back.
func (s Step) AppendKeyJSON(dst, key []byte) (text []byte, ok bool) {
	if parts, ok := cutParts(key, len(s.Key)); ok {
		dst = append(dst, '[')
		for _, part := range parts {
			dst = event.AppendString(event.AppendComma(dst), part)
		}
		return append(dst, ']'), true
	}
	return event.AppendString(dst, key), len(s.Key) <= 1 && utf8.Valid(key)
}

func cutParts(key []byte, count int) (parts [][]byte, ok bool) {
	var again []byte
	for rest := key; count > 1 && len(parts) < count; {
		var part []byte
		part, rest, ok = event.CutSized(rest)
		if !ok || !utf8.Valid(part) {
			return nil, false
		}
		parts = append(parts, part)
		again = event.AppendSized(again, part)
	}
	return parts, ok && bytes.Equal(again, key)
}

// ParseKey reads a valid JSON value, or a list of them, as the step reads an event's key.
func (s Step) ParseKey(value []byte) (key []byte, err error) {
	parts := []json.RawMessage{value}
	if value[0] == '[' {
		parts = nil
		if err := json.Unmarshal(value, &parts); err != nil {
			return nil, err
		}
	}
	if len(s.Key) > 0 && len(parts) != len(s.Key) {
		return nil, fmt.Errorf("the key of step %s is %s, and this has %d values; give one for each field", s.ID, strings.Join(s.Key, ", "), len(parts))
	}
	appendPart := event.AppendKeyPart
	if len(parts) == 1 {
		appendPart = event.AppendKey
	}
	for _, part := range parts {
		var ok bool
		key, ok = appendPart(key, part, 0)
		if !ok {
			return nil, fmt.Errorf("%.40s is no key; give a text, a number, or a list of them", part)
		}
	}
	return key, nil
}

// appendLabel spells bytes that are mostly text: % and all that cannot be
// printed become %XX, as in a URL.
func appendLabel(dst, data []byte) []byte {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == '%' || r == utf8.RuneError || !unicode.IsPrint(r) {
			dst = fmt.Appendf(dst, "%%%02X", data[0])
			data = data[1:]
		} else {
			dst = append(dst, data[:size]...)
			data = data[size:]
		}
	}
	return dst
}

// label is bytes as appendLabel spells them. It is nil only if it was left out.
type label []byte

func (l *label) UnmarshalText(text []byte) error {
	plain, err := url.PathUnescape(string(text))
	if err != nil {
		return fmt.Errorf("%.40q has a %% that starts no %%XX; write %% itself as %%25", text)
	}
	*l = append(label{}, plain...)
	return nil
}
