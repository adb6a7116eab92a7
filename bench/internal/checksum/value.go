package checksum

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Tags keep values of different types apart.
const (
	tagObject = 0x9e3779b97f4a7c15 + iota
	tagArray
	tagNumber
	tagNull
	tagTrue
	tagFalse
)

var seed = maphash.MakeSeed()

// hasher hashes the JSON value in one line. Any fault sets bad and moves to the end of the line.
type hasher struct {
	line    []byte
	at      int
	bad     bool
	decoded []byte
}

func (h *hasher) hash(line []byte) (sum uint64, ok bool) {
	h.line, h.at, h.bad = line, 0, false
	sum = h.value()
	h.peek()
	return sum, !h.bad && h.at == len(line)
}

// mix is not symmetric, and scrambles enough that its results can be added up.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	x := (high ^ low) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

func (h *hasher) fail() uint64 {
	h.bad = true
	h.at = len(h.line)
	return 0
}

// peek skips white space and returns the next byte, or 0 at the end.
func (h *hasher) peek() byte {
	for ; h.at < len(h.line); h.at++ {
		if c := h.line[h.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (h *hasher) take(c byte) bool {
	if h.peek() != c {
		return false
	}
	h.at++
	return true
}

func (h *hasher) value() uint64 {
	switch h.peek() {
	case '"':
		return h.text()
	case '{':
		return h.object()
	case '[':
		return h.array()
	case 'n':
		return h.literal("null", tagNull)
	case 't':
		return h.literal("true", tagTrue)
	case 'f':
		return h.literal("false", tagFalse)
	default:
		return h.number()
	}
}

func (h *hasher) literal(word string, tag uint64) uint64 {
	if !bytes.HasPrefix(h.line[h.at:], []byte(word)) {
		return h.fail()
	}
	h.at += len(word)
	return tag
}

func (h *hasher) object() uint64 {
	h.at++
	var sum uint64
	for first := true; !h.take('}'); first = false {
		if !first && !h.take(',') || h.peek() != '"' {
			return h.fail()
		}
		name := h.text()
		if !h.take(':') {
			return h.fail()
		}
		sum += mix(name, h.value())
	}
	return mix(tagObject, sum)
}

func (h *hasher) array() uint64 {
	h.at++
	sum := uint64(tagArray)
	for first := true; !h.take(']'); first = false {
		if !first && !h.take(',') {
			return h.fail()
		}
		sum = mix(sum, h.value())
	}
	return sum
}

func (h *hasher) text() uint64 {
	start := h.at + 1
	end := quoteOrBackslash(h.line, start)
	if end < len(h.line) && h.line[end] == '"' {
		h.at = end + 1
		return maphash.Bytes(seed, h.line[start:end])
	}
	h.decoded = h.decoded[:0]
	for ; end < len(h.line); end = quoteOrBackslash(h.line, start) {
		h.decoded = append(h.decoded, h.line[start:end]...)
		h.at = end + 1
		if h.line[end] == '"' {
			return maphash.Bytes(seed, h.decoded)
		}
		h.decoded = utf8.AppendRune(h.decoded, h.escape())
		start = h.at
	}
	return h.fail()
}

// quoteOrBackslash searches eight bytes at a time, and returns len(line) if there is neither.
func quoteOrBackslash(line []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(line); at += 8 {
		word := binary.LittleEndian.Uint64(line[at:])
		quotes, slashes := word^ones*'"', word^ones*'\\'
		if found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(line) && line[at] != '"' && line[at] != '\\' {
		at++
	}
	return at
}

var escapes = [256]rune{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape decodes what follows a backslash.
func (h *hasher) escape() rune {
	if h.at < len(h.line) && escapes[h.line[h.at]] != 0 {
		h.at++
		return escapes[h.line[h.at-1]]
	}
	r := h.codeUnit()
	if utf16.IsSurrogate(r) && bytes.HasPrefix(h.line[h.at:], []byte(`\u`)) {
		h.at++
		return utf16.DecodeRune(r, h.codeUnit())
	}
	return r
}

func (h *hasher) codeUnit() rune {
	if rest := h.line[h.at:]; len(rest) >= 5 && rest[0] == 'u' {
		if unit, err := strconv.ParseUint(string(rest[1:5]), 16, 16); err == nil {
			h.at += 5
			return rune(unit)
		}
	}
	h.fail()
	return utf8.RuneError
}

// number hashes the sign, the significant digits and the power of ten, so it is exact at any length.
func (h *hasher) number() uint64 {
	const base = 0x100000001b3
	negative := h.take('-')
	line, at := h.line, h.at
	var digits, significant uint64
	zeros, point := 0, -1
	for ; at < len(line); at++ {
		if digit := line[at] - '0'; digit <= 9 {
			digits = digits*base + uint64(digit)
			zeros++
			if digit != 0 {
				significant, zeros = digits, 0
			}
		} else if line[at] == '.' && point < 0 {
			point = at
		} else {
			break
		}
	}
	if at == h.at {
		return h.fail()
	}
	h.at = at
	power := zeros + h.exponent()
	if point >= 0 {
		power -= at - point - 1
	}
	if significant == 0 {
		return tagNumber
	}
	if negative {
		significant = -significant
	}
	return mix(significant, tagNumber+uint64(power))
}

func (h *hasher) exponent() int {
	if h.at == len(h.line) || h.line[h.at]|0x20 != 'e' {
		return 0
	}
	rest := h.line[h.at+1:]
	length := len(rest) - len(bytes.TrimLeft(rest, "+-0123456789"))
	h.at += 1 + length
	exponent, err := strconv.Atoi(string(rest[:length]))
	if err != nil {
		h.fail()
	}
	return exponent
}
