package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// bound is one end of a range, or a point to look for: a domain, a place and, for
// a closed bound, the value. A number is its nearest float, in bytes that sort as
// it does, and then its text, which settles ties exactly.
type bound []byte

// The domains. A range is in the first that both of its bounds fit.
const (
	numbers = iota
	addresses
	texts
)

// The places.
const (
	openBelow = iota
	closed
	openAbove
)

const (
	valueAt      = 2
	numberTextAt = valueAt + 8
	signBit      = 1 << 63
)

func fitsDomain(text []byte, domain int) bool {
	switch domain {
	case numbers:
		return event.IsNumber(text)
	case addresses:
		_, ok := event.ParseAddress(text)
		return ok
	}
	return true
}

// appendBound appends the closed bound of a text that fits the domain.
func appendBound(dst, text []byte, domain int) bound {
	dst = append(dst, byte(domain), closed)
	switch domain {
	case numbers:
		nearest, _ := strconv.ParseFloat(borrow(text), 64) // too large gives an infinity, which sorts well
		ordered := math.Float64bits(math.Abs(nearest)) | signBit
		if nearest < 0 {
			ordered = ^ordered
		}
		dst = binary.BigEndian.AppendUint64(dst, ordered)
	case addresses:
		address, _ := event.ParseAddress(text)
		wide := address.As16()
		return append(dst, wide[:]...)
	}
	return append(dst, text...)
}

func (b bound) nearest() float64 {
	ordered := binary.BigEndian.Uint64(b[valueAt:])
	if ordered&signBit == 0 {
		return math.Float64frombits(^ordered)
	}
	return math.Float64frombits(ordered &^ signBit)
}

func (b bound) compare(other bound) int {
	order := bytes.Compare(b, other)
	if order != 0 && b[0] == numbers && len(b) > numberTextAt && bytes.HasPrefix(other, b[:numberTextAt]) {
		return event.CompareNumbers(b[numberTextAt:], other[numberTextAt:])
	}
	return order
}

// appendRange appends a row's two bounds and then the size of the first.
func (ix *index) appendRange(dst, row []byte) (entry []byte, domain int, err error) {
	base := len(dst) // the texts are built here, and the entry then moves over them
	var text [2][]byte
	var given [2]bool
	for i, column := range ix.columns {
		value := column.In(row)
		at := len(dst)
		dst, given[i] = event.AppendKey(dst, value, ix.normalize)
		text[i] = dst[at:]
		if !given[i] && !event.IsNull(value) {
			return nil, 0, fmt.Errorf("%s is %s; a bound of a range is a number, an IP address, text or null", column, event.KindOf(value))
		}
	}
	if !given[0] && !given[1] {
		domain = texts // which every query fits
	}
	for given[0] && !fitsDomain(text[0], domain) || given[1] && !fitsDomain(text[1], domain) {
		domain++
	}
	start := len(dst)
	var ends [2]int
	for i, open := range [2]byte{openBelow, openAbove} {
		if given[i] {
			dst = appendBound(dst, text[i], domain)
		} else {
			dst = append(dst, byte(domain), open)
		}
		ends[i] = len(dst)
	}
	if bound(dst[start:ends[0]]).compare(dst[ends[0]:]) > 0 {
		return nil, 0, fmt.Errorf("the range from %q to %q ends before it starts; swap %s and %s",
			string(text[0]), string(text[1]), ix.columns[0], ix.columns[1])
	}
	return binary.LittleEndian.AppendUint32(append(dst[:base], dst[start:]...), uint32(ends[0]-start)), domain, nil
}

// span is the two bounds of a range.
type span struct{ from, to bound }

func spanOf(entry []byte) span {
	end := len(entry) - 4
	middle := binary.LittleEndian.Uint32(entry[end:])
	return span{entry[:middle], entry[middle:end]}
}

// openness is 0, 1 or 2: how many of the ends are open.
func (s span) openness() int { return int(s.to[1] - s.from[1]) }

// compareWidth orders the narrower range first. Text and open ranges have no
// width to measure: of those, the one that starts later or else ends sooner is narrower.
func (s span) compareWidth(other span) int {
	if order := cmp.Or(cmp.Compare(s.openness(), other.openness()), cmp.Compare(s.from[0], other.from[0])); order != 0 {
		return order
	}
	switch {
	case s.openness() > 0 || s.from[0] == texts:
		return cmp.Or(other.from.compare(s.from), s.to.compare(other.to))
	case s.from[0] == addresses:
		high, low := s.addressWidth()
		otherHigh, otherLow := other.addressWidth()
		return cmp.Or(cmp.Compare(high, otherHigh), cmp.Compare(low, otherLow))
	}
	return s.compareNumberWidth(other)
}

func (s span) addressWidth() (high, low uint64) {
	word := binary.BigEndian.Uint64
	low, carry := bits.Sub64(word(s.to[valueAt+8:]), word(s.from[valueAt+8:]), 0)
	high, _ = bits.Sub64(word(s.to[valueAt:]), word(s.from[valueAt:]), carry)
	return high, low
}

// compareNumberWidth uses floats where they are exact or leave no doubt.
func (s span) compareNumberWidth(other span) int {
	terms := [4]bound{s.to, s.from, other.from, other.to} // added and taken away by turns
	difference, magnitude, whole := 0.0, 0.0, true
	for i, term := range terms {
		difference += term.nearest() * float64(1-i%2*2)
		magnitude += math.Abs(term.nearest())
		whole = whole && !bytes.ContainsAny(term[numberTextAt:], ".eE")
	}
	if whole && magnitude < 1<<53 || math.Abs(difference) > magnitude*1e-15 {
		return cmp.Compare(difference, 0)
	}
	var exact decimal.Decimal
	for i, term := range terms {
		value, err := decimal.Parse(term[numberTextAt:])
		if err != nil { // an exponent in the thousands
			return cmp.Or(other.from.compare(s.from), s.to.compare(other.to))
		}
		if i%2 == 0 {
			exact = exact.Add(value)
		} else {
			exact = exact.Sub(value)
		}
	}
	return exact.Sign()
}
