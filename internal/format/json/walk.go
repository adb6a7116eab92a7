package json

import (
	"bytes"

	"example.com/garnish/internal/data/event"
)

// walk finds where records start and end, by brackets and quotes alone.
// Whatever else stands between them becomes a record too, and is refused later.
type walk struct {
	array bool // the records are the elements of arrays at the top
	open  bool // within such an array
}

// next returns the bounds of the first record at or after i. If that is not
// whole, end is negative; if there is none, start is len(data) as well.
func (w *walk) next(data []byte, i int) (start, end int) {
	for ; i < len(data); i++ {
		c := data[i]
		switch {
		case isSpace(c), c == ',':
		case c == '[' && w.array && !w.open:
			w.open = true
		case c == ']' && w.open:
			w.open = false
		default:
			if w.array && !w.open {
				return i, -1 // nothing but another array may follow one
			}
			return i, valueEnd(data, i)
		}
	}
	return i, -1
}

// valueEnd returns the index after the value that starts at i, or -1.
func valueEnd(data []byte, i int) int {
	switch data[i] {
	case '"':
		return stringEnd(data, i+1)
	case '{', '[':
	default:
		if length := bytes.IndexAny(data[i+1:], ",]\r\n"); length >= 0 {
			return i + 1 + length
		}
		return -1
	}
	for depth := 0; i >= 0 && i < len(data); {
		c := data[i]
		i++
		switch c {
		case '"':
			i = stringEnd(data, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// stringEnd returns the index after the string whose content starts at i, or -1.
func stringEnd(data []byte, i int) int {
	for ; i < len(data); i++ {
		switch data[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return -1
}

// LayoutOf returns the layout of a JSON text that starts with sample.
func LayoutOf(sample []byte) Layout {
	if i := skipSpace(sample, 0); i < len(sample) && sample[i] == '[' {
		return Array
	}
	return Sequence
}

// LayoutOfLines is LayoutOf for a text that is said to be JSON Lines. It is
// taken at its word unless the sample proves otherwise, so that a bad first line
// is one bad record. If more text could change the answer, settled is false.
func LayoutOfLines(sample []byte) (layout Layout, settled bool) {
	start := skipSpace(sample, 0)
	if start == len(sample) {
		return Lines, false
	}
	if sample[start] != '{' && sample[start] != '[' {
		return Lines, true
	}
	second := skipSpace(sample, start+1)
	if second == len(sample) {
		return Lines, false
	}
	end := valueEnd(sample, start)
	var following byte
	if end >= 0 {
		if next := skipSpace(sample, end); next < len(sample) {
			following = sample[next]
		}
	}
	switch {
	case sample[start] == '[':
		if (sample[second] == '{' || sample[second] == ']') && following != '{' {
			return Array, true
		}
	case end < 0:
		if sample[second] == '"' && hasLineEnd(sample[start:second]) {
			return Sequence, true
		}
		return Lines, hasLineEnd(sample[start:])
	case hasLineEnd(sample[start:end]), following == '{' && !hasLineEnd(sample[end:skipSpace(sample, end)]):
		if event.Validate(sample[start:end]) == nil {
			return Sequence, true
		}
	}
	return Lines, true
}

func hasLineEnd(text []byte) bool { return bytes.ContainsAny(text, "\r\n") }

func skipSpace(data []byte, i int) int {
	for i < len(data) && isSpace(data[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func isPunctuation(c byte) bool {
	return c == '"' || c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']'
}
