package event

import (
	"bytes"
	"iter"
	"math/bits"
)

// What looks like a number may be a code: version 3.10 is not version 3.1, and a
// table may have both. So a value such as 3.10 or "401.90" has two keys, its text and
// its value. AppendKey gives a number's value and a text's text; a lookup tries both.

// IsCodeLike reports whether text is a number with digits that its value would not
// have: zeros that end a fraction, or a bare exponent as in 12E3. The .0 that programs
// put after whole numbers does not count.
func IsCodeLike(text []byte) bool {
	if !isRespelt(text) {
		return false
	}
	if exponent := bytes.IndexAny(text, "eE"); exponent >= 0 {
		return allDigits(text[:exponent]) && allDigits(text[exponent+1:])
	}
	return !bytes.HasSuffix(text, []byte(".0"))
}

// isRespelt reports whether text is a number whose key is spelt otherwise.
func isRespelt(text []byte) bool {
	if allDigits(text) || !IsNumber(text) {
		return false
	}
	return bytes.ContainsAny(text, "eE") || text[len(text)-1] == '0' && bytes.Contains(text, []byte("."))
}

// HasTwoKeys reports whether a value's text and its value are different keys.
func HasTwoKeys(value []byte) bool { return isRespelt(unquoted(value)) }

// HasTwoKeys reports whether the value at any of the paths has.
func (e *Event) HasTwoKeys(paths []*Path) bool {
	for _, p := range paths {
		if HasTwoKeys(e.Get(p)) {
			return true
		}
	}
	return false
}

// AppendValues appends the value at each of the paths.
func (e *Event) AppendValues(values [][]byte, paths []*Path) [][]byte {
	for _, p := range paths {
		values = append(values, e.Get(p))
	}
	return values
}

func unquoted(value []byte) []byte {
	if len(value) > 0 && value[0] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

// Spelling is one of the keys that the parts of a key may have in a table.
type Spelling struct {
	Key []byte
	// ByValue has a bit for each part that is a text, and here stands for its value.
	// Only a row that writes those parts as they are written has this key.
	ByValue uint64
}

// Spellings yields the keys of some values, the likeliest first. Each is kept in arena.
func Spellings(values [][]byte, n Normalize, arena *Arena) iter.Seq[Spelling] {
	const maxDoubtful = 4
	return func(yield func(Spelling) bool) {
		var doubtful uint64
		for i, value := range values {
			if HasTwoKeys(value) && bits.OnesCount64(doubtful) < maxDoubtful {
				doubtful |= 1 << i
			}
		}
		// unlikely takes every subset of doubtful in turn.
		for unlikely := uint64(0); ; unlikely = (unlikely - doubtful) & doubtful {
			spelling, ok := spell(values, doubtful, unlikely, n, arena)
			if !ok || !yield(spelling) || unlikely == doubtful {
				return
			}
		}
	}
}

// spell gives the doubtful parts their likelier keys, except for those in unlikely.
func spell(values [][]byte, doubtful, unlikely uint64, n Normalize, arena *Arena) (s Spelling, ok bool) {
	appendPart := AppendKeyPart
	if len(values) == 1 {
		appendPart = AppendKey
	}
	key := arena.Tail()
	for i, value := range values {
		bit := uint64(1) << i
		isText := doubtful&bit != 0 && value[0] == '"'
		switch {
		case doubtful&bit == 0, isText && unlikely&bit == 0:
		case isText:
			value = unquoted(value)
			s.ByValue |= bit
		case IsCodeLike(value) == (unlikely&bit == 0):
			key = appendTextPart(key, value, len(values), n)
			continue
		}
		key, ok = appendPart(key, value, n)
		if !ok {
			return s, false
		}
	}
	s.Key = arena.Keep(key)
	return s, true
}

// appendTextPart appends a number's text as one of count parts.
func appendTextPart(key, number []byte, count int, n Normalize) []byte {
	if count == 1 {
		key = append(key, number...)
	} else {
		key = AppendSized(key, number)
	}
	n.apply(key[len(key)-len(number):]) // at most lowers an E, in place
	return key
}
