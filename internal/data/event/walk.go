package event

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// This file reads JSON that is known to be valid, so it checks nothing.

// Members yields the name, still in its quotes, and the value of each member of
// a valid JSON object. For any other value it yields nothing.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		if len(object) == 0 || object[0] != '{' {
			return
		}
		for i := skipSpace(object, 1); object[i] == '"'; {
			nameEnd := stringEnd(object, i+1)
			start := skipSpace(object, skipSpace(object, nameEnd)+1)
			end := valueEnd(object, start)
			if !yield(object[i:nameEnd], object[start:end]) {
				return
			}
			i = nextItem(object, end)
		}
	}
}

// Elements yields each element of a valid JSON array. For any other value it
// yields nothing.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func(value []byte) bool) {
		if len(array) == 0 || array[0] != '[' {
			return
		}
		for i := skipSpace(array, 1); array[i] != ']'; {
			end := valueEnd(array, i)
			if !yield(array[i:end]) {
				return
			}
			i = nextItem(array, end)
		}
	}
}

// Member returns the value of the named member of a valid JSON object, or nil.
// Of several with one name, the last counts.
func Member(object []byte, name string) []byte {
	var found []byte
	for quoted, value := range Members(object) {
		if NameIs(quoted, name) {
			found = value
		}
	}
	return found
}

// NameIs reports whether a JSON string, in its quotes, spells name.
func NameIs(quoted []byte, name string) bool {
	inner := quoted[1 : len(quoted)-1]
	if len(inner) < len(name) {
		return false // escapes only ever lengthen
	}
	if len(inner) == len(name) {
		return string(inner) == name && bytes.IndexByte(inner, '\\') < 0
	}
	if bytes.IndexByte(inner, '\\') < 0 {
		return false
	}
	var scratch [64]byte
	return string(AppendText(scratch[:0], quoted)) == name
}

func nextItem(b []byte, i int) int {
	i = skipSpace(b, i)
	if b[i] == ',' {
		return skipSpace(b, i+1)
	}
	return i
}

// stringEnd returns the index after the string whose content starts at i.
func stringEnd(b []byte, i int) int {
	for {
		for i+8 <= len(b) {
			word := binary.LittleEndian.Uint64(b[i:])
			if marks := (zeroBytes(word^quotes) | zeroBytes(word^backslashes)) & highBits; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			i += 8
		}
		switch b[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
		i++
	}
}

// zeroBytes sets the high bit of the lowest zero byte, and of none below it.
func zeroBytes(word uint64) uint64 { return (word - lowBits) &^ word }

func valueEnd(b []byte, i int) int {
	switch b[i] {
	case '"':
		return stringEnd(b, i+1)
	case '{', '[':
		for depth := 0; ; {
			c := b[i]
			i++
			switch c {
			case '"':
				i = stringEnd(b, i)
			case '{', '[':
				depth++
			case '}', ']':
				depth--
				if depth == 0 {
					return i
				}
			}
		}
	}
	for i < len(b) && b[i] > ' ' && b[i] != ',' && b[i] != '}' && b[i] != ']' {
		i++
	}
	return i
}

// ValueEnd returns the index after the value that starts at i in valid JSON.
func ValueEnd(b []byte, i int) int { return valueEnd(b, i) }

// SkipSpace returns the index of the first byte from i on that is not white space.
func SkipSpace(b []byte, i int) int { return skipSpace(b, i) }

// NextItem takes the end of a member or an element in valid JSON. It returns where
// the next one starts, or where the closing bracket is.
func NextItem(b []byte, i int) int { return nextItem(b, i) }
