package aggregate

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// Summary is what a function remembers of some operands, in a size that does not
// grow with their number. For distinct and list that is only how many they were.
// The zero value has taken none. A Summary points into the bytes it was given.
// Its methods take the zone in which min and max read a time that has no offset.
type Summary struct {
	count        int64
	sum, squares decimal.Decimal
	value        []byte     // the choice of min, max, first or last
	at           event.Time // of value
}

// Count returns how many operands were taken.
func (s *Summary) Count() int64 { return s.count }

// Choice returns the operand that min, max, first or last has chosen, or nil,
// and its time.
func (s *Summary) Choice() (operand []byte, at event.Time) { return s.value, s.at }

// Add takes an operand that arrived after all before it. Nil is skipped.
func (s *Summary) Add(f Function, zone *time.Location, at event.Time, operand []byte) {
	if operand == nil {
		return
	}
	s.count++
	switch f {
	case Sum, Mean:
		d, _ := cutDecimal(operand)
		s.sum = s.sum.Add(d)
	case Stddev:
		d, _ := cutDecimal(operand)
		s.sum = s.sum.Add(d)
		s.squares = s.squares.Add(d.Mul(d))
	case Min, Max, First, Last:
		s.choose(f, zone, at, operand)
	case Count, Distinct, List:
	}
}

// subtract undoes Add, but for the choice of min, max, first or last.
func (s *Summary) subtract(f Function, operand []byte) {
	s.count--
	if f != Sum && f != Mean && f != Stddev {
		return
	}
	d, _ := cutDecimal(operand)
	s.sum = s.sum.Sub(d)
	if f == Stddev {
		s.squares = s.squares.Sub(d.Mul(d))
	}
}

// choose gives a tie of min or max, such as 1 and 1.0, to the earlier.
func (s *Summary) choose(f Function, zone *time.Location, at event.Time, value []byte) {
	if len(value) == 0 {
		return
	}
	better := s.value == nil || (at < s.at) != (f == Last)
	if s.value != nil && (f == Min || f == Max) {
		if preference := f.prefer(value, s.value, zone); preference != 0 {
			better = preference < 0
		}
	}
	if better {
		s.value, s.at = value, at
	}
}

// Merge takes in a stored summary of operands that, where times are equal,
// arrived after all before them. It returns what follows the summary.
func (s *Summary) Merge(f Function, zone *time.Location, stored []byte) (rest []byte) {
	count, rest := wire.CutUvarint(stored)
	if count == 0 {
		return rest
	}
	var d decimal.Decimal
	s.count += int64(count)
	switch f {
	case Sum, Mean, Stddev:
		d, rest = cutDecimal(rest)
		s.sum = s.sum.Add(d)
		if f == Stddev {
			d, rest = cutDecimal(rest)
			s.squares = s.squares.Add(d)
		}
	case Min, Max, First, Last:
		var at int64
		var value []byte
		at, rest = wire.CutVarint(rest)
		value, rest = wire.CutField(rest)
		s.choose(f, zone, event.Time(at), value)
	case Count, Distinct, List:
	}
	return rest
}

// AppendStored appends the form that Merge reads.
func (s *Summary) AppendStored(f Function, dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.count))
	if s.count == 0 {
		return dst
	}
	switch f {
	case Sum, Mean:
		dst = appendDecimal(dst, s.sum)
	case Stddev:
		dst = appendDecimal(appendDecimal(dst, s.sum), s.squares)
	case Min, Max, First, Last:
		dst = wire.AppendField(binary.AppendVarint(dst, int64(s.at)), s.value)
	case Count, Distinct, List:
	}
	return dst
}

// AppendJSON appends the result of any function but distinct and list.
func (s *Summary) AppendJSON(f Function, dst []byte) []byte {
	count := decimal.New(s.count, 0)
	switch {
	case f == Count:
		return strconv.AppendInt(dst, s.count, 10)
	case f == Sum:
		return s.sum.Append(dst)
	case f == Mean && s.count > 0:
		return s.sum.Quo(count).Append(dst)
	case f == Stddev && s.count > 1:
		// This formula cancels badly in floats, but here the difference is exact.
		spread := s.squares.Mul(count).Sub(s.sum.Mul(s.sum))
		variance := spread.Quo(count.Mul(decimal.New(s.count-1, 0)))
		return appendFloat(dst, math.Sqrt(variance.Float64()))
	case s.value != nil:
		return append(dst, s.value...)
	}
	return append(dst, event.Null...)
}

func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return append(dst, event.Null...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}
