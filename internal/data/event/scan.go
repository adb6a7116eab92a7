package event

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"
)

// This file validates JSON. Each scanning function takes the index at which a
// thing starts and returns the index after it, or the complement (^i) of the
// index at which the text went wrong.

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 1000

const (
	lowBits     = 0x0101010101010101
	highBits    = 0x80 * lowBits
	quotes      = '"' * lowBits
	backslashes = '\\' * lowBits
	spaces      = ' ' * lowBits
)

// SyntaxError says where and why a text is not JSON.
type SyntaxError struct {
	Offset int // in bytes, from 0
	Reason string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON: %s at byte %d", e.Reason, e.Offset+1)
}

// Validate returns a *SyntaxError unless text is one JSON value in UTF-8.
func Validate(text []byte) error {
	end := scanValue(text, skipSpace(text, 0), 0)
	if end >= 0 {
		end = skipSpace(text, end)
		if end == len(text) {
			return nil
		}
		end = ^end
	}
	return syntaxError(text, ^end)
}

func syntaxError(text []byte, at int) error {
	if at >= len(text) {
		return &SyntaxError{len(text), "the text ends too soon"}
	}
	r, size := utf8.DecodeRune(text[at:])
	switch {
	case r == utf8.RuneError && size == 1:
		return &SyntaxError{at, fmt.Sprintf("0x%02X is not UTF-8", text[at])}
	case nonFiniteAt(text, at) != "":
		return &SyntaxError{at, fmt.Sprintf("unexpected %s (JSON has no such number; write null)", nonFiniteAt(text, at))}
	case bytes.HasPrefix(text[at:], []byte("//")), bytes.HasPrefix(text[at:], []byte("/*")):
		return &SyntaxError{at, "unexpected '/' (JSON has no comments)"}
	case bytes.HasPrefix(text[at:], []byte("```")):
		return &SyntaxError{at, "unexpected '`' (remove the Markdown code fence)"}
	case (r == '}' || r == ']') && bytes.HasSuffix(bytes.TrimSpace(text[:at]), []byte(",")):
		return &SyntaxError{at, fmt.Sprintf("unexpected %q after a comma", r)}
	case (r == '{' || r == '[') && depthAt(text, at) >= MaxDepth:
		return &SyntaxError{at, fmt.Sprintf("nested more than %d deep", MaxDepth)}
	}
	return &SyntaxError{at, fmt.Sprintf("unexpected %q", r)}
}

// depthAt counts the brackets that are open at the end of a valid prefix.
func depthAt(text []byte, end int) (depth int) {
	for i := 0; i >= 0 && i < end; i++ {
		switch text[i] {
		case '"':
			i, _ = scanString(text, i+1)
			if i < 0 {
				return 0
			}
			i--
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth
}

// scan validates text as one object, notes the value of each member that the
// layout names, and returns the object without the space around it.
func (e *Event) scan(text []byte) ([]byte, error) {
	start := skipSpace(text, 0)
	if start < len(text) && text[start] == '{' {
		if end := scanObject(text, start, 0, e, outermost); end >= 0 && skipSpace(text, end) == len(text) {
			return text[start:end], nil
		}
	}
	if err := Validate(text); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("a record must be a JSON object, not %s", KindOf(text[start:]))
}

// scanObject notes, if e is not nil, the members that have slots in scope.
func scanObject(b []byte, i, depth int, e *Event, scope int) int {
	if depth == MaxDepth {
		return ^i
	}
	i = skipSpace(b, i+1)
	if i < len(b) && b[i] == '}' {
		return i + 1
	}
	for {
		i = scanMember(b, i, depth, e, scope)
		if i < 0 {
			return i
		}
		i = skipSpace(b, i)
		switch {
		case i >= len(b):
			return ^i
		case b[i] == ',':
			i = skipSpace(b, i+1)
		case b[i] == '}':
			return i + 1
		default:
			return ^i
		}
	}
}

func scanMember(b []byte, i, depth int, e *Event, scope int) int {
	if i >= len(b) || b[i] != '"' {
		return ^i
	}
	nameEnd, escaped := scanString(b, i+1)
	if nameEnd < 0 {
		return nameEnd
	}
	start := skipSpace(b, nameEnd)
	if start >= len(b) || b[start] != ':' {
		return ^start
	}
	start = skipSpace(b, start+1)

	slot := noSlot
	if e != nil && escaped {
		slot = e.batch.layout.slotOfQuoted(scope, b[i:nameEnd])
	} else if e != nil {
		slot = e.batch.layout.slotOf(scope, b[i+1:nameEnd-1])
	}
	var earlier []byte
	if slot != noSlot && e.values[slot] != nil {
		earlier = e.values[slot]
		e.forget(slot) // of several members with one name, the last counts
	}

	var end int
	switch {
	case start >= len(b):
		return ^start
	case b[start] == '"':
		end, _ = scanString(b, start+1)
	case b[start] == '{' && slot != noSlot && e.batch.layout.members[slot] != nil:
		end = scanObject(b, start, depth+1, e, slot)
	default:
		end = scanValue(b, start, depth+1)
	}
	if slot != noSlot && end >= 0 {
		e.values[slot] = b[start:end:end]
		if earlier != nil && string(earlier) != string(e.values[slot]) {
			e.mayRepeat = true
		}
	}
	return end
}

// forget empties a slot and all that are nested in it.
func (e *Event) forget(slot int) {
	e.values[slot] = nil
	e.verbatim &^= 1 << uint(slot)
	for _, member := range e.batch.layout.members[slot] {
		e.forget(member)
	}
}

func scanArray(b []byte, i, depth int) int {
	if depth == MaxDepth {
		return ^i
	}
	i = skipSpace(b, i+1)
	if i < len(b) && b[i] == ']' {
		return i + 1
	}
	for {
		i = scanValue(b, i, depth+1)
		if i < 0 {
			return i
		}
		i = skipSpace(b, i)
		switch {
		case i >= len(b):
			return ^i
		case b[i] == ',':
			i = skipSpace(b, i+1)
		case b[i] == ']':
			return i + 1
		default:
			return ^i
		}
	}
}

func scanValue(b []byte, i, depth int) int {
	if i >= len(b) {
		return ^i
	}
	switch b[i] {
	case '"':
		end, _ := scanString(b, i+1)
		return end
	case '{':
		return scanObject(b, i, depth, nil, noSlot)
	case '[':
		return scanArray(b, i, depth)
	case 't':
		return scanWord(b, i, "true")
	case 'f':
		return scanWord(b, i, "false")
	case 'n':
		return scanWord(b, i, "null")
	}
	return scanNumber(b, i)
}

func scanWord(b []byte, i int, word string) int {
	for k := range len(word) {
		if i+k >= len(b) || b[i+k] != word[k] {
			return ^(i + k)
		}
	}
	return i + len(word)
}

func scanNumber(b []byte, i int) int {
	if b[i] == '-' {
		i++
	}
	if i < len(b) && b[i] == '0' {
		i++
	} else {
		i = scanDigits(b, i)
		if i < 0 {
			return i
		}
	}
	if i < len(b) && b[i] == '.' {
		i = scanDigits(b, i+1)
		if i < 0 {
			return i
		}
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		i++
		if i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		return scanDigits(b, i)
	}
	return i
}

func scanDigits(b []byte, start int) int {
	i := start
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

// scanString starts after the opening quote.
func scanString(b []byte, i int) (end int, escaped bool) {
	for {
		for i+8 <= len(b) {
			if marks := unusualBytes(binary.LittleEndian.Uint64(b[i : i+8])); marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			i += 8
		}
		if i >= len(b) {
			return ^i, escaped
		}
		c := b[i]
		switch {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			i = scanEscape(b, i+1)
			if i < 0 {
				return i, true
			}
			escaped = true
		case c < ' ':
			return ^i, escaped
		case c < utf8.RuneSelf:
			i++
		default:
			_, size := utf8.DecodeRune(b[i:])
			if size == 1 {
				return ^i, escaped
			}
			i += size
		}
	}
}

// unusualBytes sets the high bit of the lowest byte that is a quote, a
// backslash, a control character or not ASCII. Bits above it mean nothing.
func unusualBytes(word uint64) uint64 {
	return (((word ^ quotes) - lowBits) | ((word ^ backslashes) - lowBits) | (word - spaces) | word) & highBits
}

// scanEscape starts after the backslash.
func scanEscape(b []byte, i int) int {
	if i >= len(b) {
		return ^i
	}
	switch b[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		for k := i + 1; k < i+5; k++ {
			if k >= len(b) || hexValue(b[k]) < 0 {
				return ^k
			}
		}
		return i + 5
	}
	return ^i
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\t' || b[i] == '\r' || b[i] == '\n') {
		i++
	}
	return i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func hexValue(c byte) rune {
	switch {
	case isDigit(c):
		return rune(c - '0')
	case c|0x20 >= 'a' && c|0x20 <= 'f':
		return rune(c|0x20-'a') + 10
	}
	return -1
}
