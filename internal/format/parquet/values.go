package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/inferred"
)

// This file parses the values of valid JSON into their columns. Each add method takes
// the index at which a value starts, and returns the index after it, or misfit.

// safeDigits is how many digits always fit in an int64.
const safeDigits = 18

var powersOfTen = func() (powers [safeDigits + 1]int64) {
	powers[0] = 1
	for i := range safeDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

func (g *RowGroup) addText(c *column, b []byte, i int) int {
	text, end := g.unquote(b, i)
	c.addBytes(text)
	return end
}

// unquote returns the content of the string at i, which is valid until the next call.
func (g *RowGroup) unquote(b []byte, i int) (text []byte, end int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for end = i + 1; end+8 <= len(b); end += 8 {
		word := binary.LittleEndian.Uint64(b[end:])
		quotes, backslashes := word^ones*'"', word^ones*'\\'
		marks := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highs
		if marks != 0 {
			end += bits.TrailingZeros64(marks) / 8
			break
		}
	}
	for b[end] != '"' && b[end] != '\\' {
		end++
	}
	if b[end] == '"' {
		return b[i+1 : end], end + 1
	}
	end = event.ValueEnd(b, i)
	g.text = event.AppendText(g.text[:0], b[i:end])
	return g.text, end
}

func (c *column) addBoolean(b []byte, i int) int {
	switch b[i] {
	case 't':
		c.addNumber(1)
		return i + len("true")
	case 'f':
		c.addNumber(0)
		return i + len("false")
	}
	return misfit
}

// addDigits goes on with a number n for as long as there are digits. It may overflow.
func addDigits(n int64, b []byte, i int) (sum int64, end int) {
	for ; i < len(b) && b[i]-'0' <= 9; i++ {
		n = n*10 + int64(b[i]-'0')
	}
	return n, i
}

func signAt(b []byte, i int) (sign int64, digits int) {
	if b[i] == '-' {
		return -1, i + 1
	}
	return 1, i
}

func hasExponentAt(b []byte, i int) bool { return i < len(b) && b[i]|0x20 == 'e' }
func hasPointAt(b []byte, i int) bool    { return i < len(b) && b[i] == '.' }

func (c *column) addInteger(b []byte, i int) int {
	sign, start := signAt(b, i)
	n, end := addDigits(0, b, start)
	if end == start || hasPointAt(b, end) || hasExponentAt(b, end) {
		return misfit
	}
	if end-start > safeDigits {
		if _, err := strconv.ParseInt(string(b[i:end]), 10, 64); err != nil {
			return misfit
		}
	}
	c.addNumber(sign * n)
	return end
}

func (c *column) addDecimal(b []byte, i, scale int) int {
	sign, start := signAt(b, i)
	n, point := addDigits(0, b, start)
	if point == start {
		return misfit
	}
	end, places := point, 0
	if hasPointAt(b, point) {
		n, end = addDigits(n, b, point+1)
		places = end - point - 1
	}
	if places > scale || point-start+scale > safeDigits || hasExponentAt(b, end) || c.highs != nil {
		return c.addLongDecimal(b, i, scale)
	}
	c.addNumber(sign * n * powersOfTen[scale-places])
	return end
}

func (c *column) addLongDecimal(b []byte, i, scale int) int {
	end := event.ValueEnd(b, i)
	var scratch [inferred.Precision]byte
	number := event.ParseScientific(scratch[:0], b[i:end])
	digits := number.Point + scale
	if digits < len(number.Digits) || digits > inferred.Precision {
		return misfit
	}
	var high, low, carry uint64
	for place := range digits {
		carry, low = bits.Mul64(low, 10)
		high = high*10 + carry
		if place < len(number.Digits) {
			low, carry = bits.Add64(low, uint64(number.Digits[place]-'0'), 0)
			high += carry
		}
	}
	if number.Sign < 0 {
		low, carry = bits.Add64(^low, 1, 0)
		high = ^high + carry
	}
	c.addWide(int64(high), int64(low))
	return end
}

func (c *column) addDouble(b []byte, i int) int {
	end := event.ValueEnd(b, i)
	value, exact := inferred.ParseDouble(b[i:end])
	if !exact {
		return misfit
	}
	c.addNumber(int64(math.Float64bits(value)))
	return end
}

func (c *column) addTime(f *field, b []byte, i int) int {
	t, size := inferred.ParseTime(b[i:])
	switch {
	case t.Kind != f.kind:
		return misfit
	case f.storage == dateStorage:
		c.addNumber(t.Seconds / inferred.SecondsPerDay)
	case f.storage == microsStorage && t.Nanos%1000 == 0:
		c.addNumber(t.Seconds*1e6 + t.Nanos/1000)
	case f.storage == nanosStorage && !t.IsDistant():
		c.addNumber(t.Seconds*1e9 + t.Nanos)
	default:
		return misfit
	}
	return i + size
}
