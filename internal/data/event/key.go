package event

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A key is the text of a value, so 42, 42.0 and "42" are one key and "007" is
// another. Each part of a composite key is preceded by its length. Keys are
// stored, so this encoding is part of the state format.

// Normalize is a set of changes that make more texts equal as keys.
type Normalize uint8

// The normalisations.
const (
	Trim Normalize = 1 << iota
	Lower
	NFC
)

// AppendKey appends the key of one value. Null, absent fields, arrays and
// objects are no key: ok is false and dst is returned as it was.
func AppendKey(dst, value []byte, n Normalize) (key []byte, ok bool) {
	if len(value) == 0 {
		return dst, false
	}
	switch value[0] {
	case 'n', '{', '[':
		return dst, false
	case 't', 'f':
		return append(dst, value...), true
	case '"':
		start := len(dst)
		dst = AppendText(dst, value)
		if n != 0 {
			dst = append(dst[:start], n.apply(dst[start:])...)
		}
		return dst, true
	}
	return appendNumberKey(dst, value), true
}

// AppendKeyPart is AppendKey for one part of a composite key.
func AppendKeyPart(dst, value []byte, n Normalize) (key []byte, ok bool) {
	start := len(dst)
	dst, ok = AppendKey(append(dst, 0), value, n)
	if !ok {
		return dst[:start], false
	}
	size := len(dst) - start - 1
	if size < 0x80 {
		dst[start] = byte(size)
		return dst, true
	}
	part := bytes.Clone(dst[start+1:])
	return append(binary.AppendUvarint(dst[:start], uint64(size)), part...), true
}

// AppendKey appends the key that the event has at one or more paths.
func (e *Event) AppendKey(dst []byte, paths []*Path, n Normalize) (key []byte, ok bool) {
	if len(paths) == 1 {
		return AppendKey(dst, e.Get(paths[0]), n)
	}
	return appendComposite(dst, paths, n, e.Get)
}

// AppendKeyIn appends the key that a valid JSON object has at one or more paths.
func AppendKeyIn(dst, object []byte, paths []*Path, n Normalize) (key []byte, ok bool) {
	if len(paths) == 1 {
		return AppendKey(dst, paths[0].In(object), n)
	}
	return appendComposite(dst, paths, n, func(p *Path) []byte { return p.In(object) })
}

func appendComposite(dst []byte, paths []*Path, n Normalize, get func(*Path) []byte) (key []byte, ok bool) {
	start := len(dst)
	for _, p := range paths {
		dst, ok = AppendKeyPart(dst, get(p), n)
		if !ok {
			return dst[:start], false
		}
	}
	return dst, true
}

// KeyParts yields the text of each part of a key that has count parts.
func KeyParts(key []byte, count int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for range count {
			var part []byte
			part, key = cutKeyPart(key, count)
			if !yield(part) {
				return
			}
		}
	}
}

// NormalizeKey returns what a key of count parts would be, had it been made with n.
func NormalizeKey(key []byte, count int, n Normalize) (normal []byte) {
	if n == 0 {
		return key
	}
	for part := range KeyParts(key, count) {
		part = n.apply(bytes.Clone(part))
		if count == 1 {
			return part
		}
		normal = AppendSized(normal, part)
	}
	return normal
}

func cutKeyPart(key []byte, count int) (part, rest []byte) {
	if count == 1 {
		return key, nil
	}
	size, skip := binary.Uvarint(key)
	return key[skip : skip+int(size)], key[skip+int(size):]
}

// KeyString shows a key of count parts to a person.
func KeyString(key []byte, count int) string {
	var parts []string
	for part := range KeyParts(key, count) {
		parts = append(parts, string(part))
	}
	return strings.Join(parts, ", ")
}

// CompareKeys orders keys of count parts, part by part: numbers by value, then
// other texts by their bytes.
func CompareKeys(a, b []byte, count int) int {
	for range count {
		var x, y []byte
		x, a = cutKeyPart(a, count)
		y, b = cutKeyPart(b, count)
		if order := compareKeyParts(x, y); order != 0 {
			return order
		}
	}
	return 0
}

func compareKeyParts(x, y []byte) int {
	if isCount(x) && isCount(y) {
		return cmp.Or(cmp.Compare(len(x), len(y)), bytes.Compare(x, y))
	}
	xNumber, yNumber := IsNumber(x), IsNumber(y)
	switch {
	case xNumber && yNumber:
		return cmp.Or(CompareNumbers(x, y), bytes.Compare(x, y))
	case xNumber:
		return -1
	case yNumber:
		return 1
	}
	return bytes.Compare(x, y)
}

// isCount reports whether text is a whole number above zero, as most keys are.
func isCount(text []byte) bool {
	return len(text) > 0 && text[0] != '0' && scanDigits(text, 0) == len(text)
}

func (n Normalize) apply(text []byte) []byte {
	if n&Trim != 0 {
		text = bytes.TrimSpace(text)
	}
	if n&Lower != 0 {
		text = lowerInPlace(text)
	}
	if n&NFC != 0 {
		text = norm.NFC.Bytes(text)
	}
	return text
}

func lowerInPlace(text []byte) []byte {
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return bytes.ToLower(text)
		}
		if 'A' <= c && c <= 'Z' {
			text[i] = c | 0x20
		}
	}
	return text
}

// appendNumberKey appends the one spelling that all equal numbers share: plain
// digits with no spare zeros, or an exponent where that would take hundreds.
func appendNumberKey(dst, number []byte) []byte {
	if allDigits(number) {
		return append(dst, number...)
	}
	const maxZeros = 400
	var scratch [40]byte
	d := ParseScientific(scratch[:0], number)
	if d.Sign == 0 {
		return append(dst, '0')
	}
	if d.Sign < 0 {
		dst = append(dst, '-')
	}
	count := len(d.Digits)
	switch {
	case d.Point > count+maxZeros && bytes.ContainsAny(number, "eE"), d.Point < -maxZeros:
		return strconv.AppendInt(append(append(dst, d.Digits...), 'e'), int64(d.Point-count), 10)
	case d.Point >= count:
		return appendZeros(append(dst, d.Digits...), d.Point-count)
	case d.Point > 0:
		return append(append(append(dst, d.Digits[:d.Point]...), '.'), d.Digits[d.Point:]...)
	}
	return append(appendZeros(append(dst, "0."...), -d.Point), d.Digits...)
}

func allDigits(text []byte) bool {
	for _, c := range text {
		if !isDigit(c) {
			return false
		}
	}
	return true
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

// KeyOfTexts spells a key, given the text of each part, as tables and state do.
func KeyOfTexts(parts []string, n Normalize) (key []byte) {
	appendPart := AppendKeyPart
	if len(parts) == 1 {
		appendPart = AppendKey
	}
	for _, part := range parts {
		key, _ = appendPart(key, AppendString(nil, part), n)
	}
	return key
}
