package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/decimal"
)

// A percentile counts its operands in bins, whose middles are 100, 101 … 200, 202 … 500,
// 505 … 995 times a power of ten. No number is more than 0.5% from its middle, and one
// of two digits is the middle. The bins are fixed, so merging them loses nothing.
//
// A bin's number grows with its middle. It is 0 for zero, and negative below that. An
// operand is that number, as a varint.
const (
	decadeBins = 350
	// leastExponent is below that of any number that can be parsed.
	leastExponent = -decimal.MaxPlaces - 1
)

func binOf(d decimal.Decimal) int64 {
	if d.Sign() == 0 {
		return 0
	}
	var scratch [40]byte
	digits := bytes.TrimLeft(d.AppendCoefficient(scratch[:0]), "-0")
	var leading int64 // five digits
	for i := range 5 {
		leading *= 10
		if i < len(digits) {
			leading += int64(digits[i] - '0')
		}
	}
	var step int64
	switch {
	case leading < 20_000:
		step = (leading - 10_000 + 50) / 100
	case leading < 50_000:
		step = 100 + (leading-20_000+100)/200
	default:
		step = 250 + (leading-50_000+250)/500
	}
	exponent := int64(len(digits) - 1 - d.Scale())
	return int64(d.Sign()) * ((exponent-leastExponent)*decadeBins + step)
}

// appendMiddle appends the number that a bin stands for.
func appendMiddle(dst []byte, number int64) []byte {
	if number == 0 {
		return append(dst, '0')
	}
	if number < 0 {
		dst = append(dst, '-')
		number = -number
	}
	var digits int64
	switch step := number % decadeBins; {
	case step < 100:
		digits = 100 + step
	case step < 250:
		digits = 200 + 2*(step-100)
	default:
		digits = 500 + 5*(step-250)
	}
	zeros := int(min(number/decadeBins+leastExponent-2, decimal.MaxPlaces))
	if zeros <= 0 {
		return decimal.New(digits, -zeros).Append(dst)
	}
	dst = strconv.AppendInt(dst, digits, 10)
	for range zeros {
		dst = append(dst, '0')
	}
	return dst
}

type bin struct{ number, count int64 }

// histogram is the sum of a stored histogram and some bins. As a rule it is loaded, given
// a few operands and stored again, so most of it need never be decoded.
//
// It is stored as a field that has for each bin, in order, its number less that of the bin
// before as a varint, and its count.
type histogram struct {
	stored      []byte
	bins, spare []bin // in order
}

func (h *histogram) reset() { h.stored, h.bins = nil, h.bins[:0] }

// add takes an operand, or with a negative count takes one out.
func (h *histogram) add(operand []byte, count int64) {
	number, _ := wire.CutVarint(operand)
	i, found := slices.BinarySearchFunc(h.bins, number, func(b bin, number int64) int { return cmp.Compare(b.number, number) })
	if !found {
		h.bins = slices.Insert(h.bins, i, bin{number: number})
	}
	h.bins[i].count += count
}

func (h *histogram) merge(stored []byte) (rest []byte) {
	other, rest := wire.CutField(stored)
	if len(other) > len(h.stored) {
		other, h.stored = h.stored, other
	}
	if len(other) == 0 {
		return rest
	}
	merged := h.spare[:0]
	bins := binCursor{stored: other, bins: h.bins}
	for b, ok := bins.next(); ok; b, ok = bins.next() {
		merged = append(merged, b)
	}
	h.bins, h.spare = merged, h.bins
	return rest
}

func (h *histogram) appendStored(dst []byte) []byte {
	start := len(dst)
	bins := binCursor{stored: h.stored, bins: h.bins}
	bins.skip(math.MaxInt64)
	dst = append(dst, h.stored[:len(h.stored)-len(bins.stored)]...)
	previous := bins.number
	for b, ok := bins.next(); ok; b, ok = bins.next() {
		if b.count == 0 {
			continue
		}
		dst = binary.AppendUvarint(binary.AppendVarint(dst, b.number-previous), uint64(b.count))
		previous = b.number
		if len(bins.bins) == 0 && bins.number == previous { // the rest is as it was
			dst = append(dst, bins.stored...)
			break
		}
	}
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(dst, start, binary.AppendUvarint(length[:0], uint64(len(dst)-start)+1)...)
}

// appendPercentile appends the least of count operands that a share of them do not exceed.
func (h *histogram) appendPercentile(dst []byte, share decimal.Decimal, count int64) []byte {
	rank := int64(math.Round(share.Mul(decimal.New(count, 0)).Round(0, decimal.Ceiling).Float64()))
	rank = max(rank, 1)
	var number int64
	bins := binCursor{stored: h.stored, bins: h.bins}
	for rank > 0 {
		rank -= bins.skip(rank)
		b, ok := bins.next()
		if !ok {
			break
		}
		number = b.number
		rank -= b.count
	}
	return appendMiddle(dst, number)
}

// binCursor goes through the sum of stored bins and decoded ones, in order.
type binCursor struct {
	stored []byte
	number int64 // of the last stored bin that was taken
	bins   []bin
}

func (c *binCursor) next() (b bin, ok bool) {
	if len(c.stored) == 0 && len(c.bins) == 0 {
		return b, false
	}
	b, rest := cutBin(c.stored, c.number)
	if len(c.bins) > 0 && c.bins[0].number < b.number {
		b, c.bins = c.bins[0], c.bins[1:]
		return b, true
	}
	c.stored, c.number = rest, b.number
	if len(c.bins) > 0 && c.bins[0].number == b.number {
		b.count += c.bins[0].count
		c.bins = c.bins[1:]
	}
	return b, true
}

// skip passes the stored bins that come before any decoded one, for as long as they
// count less than a limit, and returns what they count. It is the inner loop.
func (c *binCursor) skip(limit int64) (count int64) {
	end := int64(math.MaxInt64)
	if len(c.bins) > 0 {
		end = c.bins[0].number
	}
	for len(c.stored) > 0 {
		b, rest := cutBin(c.stored, c.number)
		if b.number >= end || count+b.count >= limit {
			break
		}
		c.stored, c.number = rest, b.number
		count += b.count
	}
	return count
}

// cutBin reads the stored bin that follows one with a number. After the last comes one past all.
func cutBin(s []byte, previous int64) (b bin, rest []byte) {
	if len(s) >= 3 && s[0]&0x81 == 0 { // a small step up
		number := previous + int64(s[0]>>1)
		if s[1] < 0x80 {
			return bin{number, int64(s[1])}, s[2:]
		}
		if s[2] < 0x80 {
			return bin{number, int64(s[1]&0x7F) | int64(s[2])<<7}, s[3:]
		}
	}
	if len(s) == 0 {
		return bin{number: math.MaxInt64}, nil
	}
	step, rest := wire.CutVarint(s)
	count, rest := wire.CutUvarint(rest)
	return bin{previous + step, int64(count)}, rest
}
