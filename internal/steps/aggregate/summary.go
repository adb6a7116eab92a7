package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// Summary is what a function remembers of some operands, in a size that does not
// grow with their number. For distinct, approx_distinct and list that is only how many they were.
// The zero value has taken none. A Summary points into the bytes it was given.
// Its methods take the zone in which min and max read a time that has no offset.
type Summary struct {
	count        int64
	sum, squares decimal.Decimal
	value        []byte     // the choice of min, max, first or last
	at           event.Time // of value
	detail       *detail    // nil until a function needs it
}

// detail is the part of a Summary that few functions have.
type detail struct {
	ranking   ranking
	histogram histogram
	decay     decay
	coupons   int64 // how many a bucket's approx_distinct has
}

func (s *Summary) details() *detail {
	if s.detail == nil {
		s.detail = new(detail)
	}
	return s.detail
}

// Reset makes summaries as new, but keeps their memory.
func Reset(summaries []Summary) {
	for i := range summaries {
		summaries[i].reset()
	}
}

func (s *Summary) reset() {
	d := s.detail
	*s = Summary{detail: d}
	if d != nil {
		d.histogram.reset()
		*d = detail{ranking: d.ranking[:0], histogram: d.histogram}
	}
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
	case Top, Bottom:
		s.rank(f, zone, candidate{at: at, operand: operand})
	case Percentile:
		s.details().histogram.add(operand, 1)
	case DecayingCount, DecayingSum, DecayingMean:
		s.details().decay.add(f, at, operand, 1)
	case Count, Distinct, ApproxDistinct, List:
	}
}

func (s *Summary) rank(f Function, zone *time.Location, c candidate) {
	s.details().ranking.add(f, zone, c)
}

// addFrom is Add for the operand of an entry that has a source.
func (s *Summary) addFrom(f Function, zone *time.Location, at event.Time, source, operand []byte) {
	if !f.ranks() || operand == nil {
		s.Add(f, zone, at, operand)
		return
	}
	s.count++
	s.rank(f, zone, candidate{at: at, source: source, operand: operand})
}

// subtract undoes Add. If it reports that the summary is stale, only the
// operands that are left can tell what it should be.
func (s *Summary) subtract(f Function, at event.Time, operand []byte) (stale bool) {
	s.count--
	switch f {
	case Sum, Mean, Stddev:
		d, _ := cutDecimal(operand)
		s.sum = s.sum.Sub(d)
		if f == Stddev {
			s.squares = s.squares.Sub(d.Mul(d))
		}
	case Min, Max, First, Last:
		return s.at == at && bytes.Equal(s.value, operand)
	case Top, Bottom:
		return s.details().ranking.has(at, operand)
	case Percentile:
		s.details().histogram.add(operand, -1)
	case DecayingCount, DecayingSum, DecayingMean:
		s.details().decay.add(f, at, operand, -1)
		return s.detail.decay.isStale()
	case Count, Distinct, ApproxDistinct, List:
	}
	return false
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
	case Top, Bottom:
		rest = s.details().ranking.merge(f, zone, rest)
	case Percentile:
		rest = s.details().histogram.merge(rest)
	case DecayingCount, DecayingSum, DecayingMean:
		rest = s.details().decay.merge(rest)
	case ApproxDistinct:
		var coupons int64
		coupons, rest = wire.CutVarint(rest)
		s.details().coupons += coupons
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
	case Top, Bottom:
		dst = s.details().ranking.appendStored(dst)
	case Percentile:
		dst = s.details().histogram.appendStored(dst)
	case DecayingCount, DecayingSum, DecayingMean:
		dst = s.details().decay.appendStored(dst)
	case ApproxDistinct:
		dst = binary.AppendVarint(dst, s.details().coupons)
	case Count, Distinct, List:
	}
	return dst
}

// AppendResult appends the result of any function but list and those that count values.
// A half-life weighs events as of end, that of their window.
func (a *Aggregate) AppendResult(dst []byte, s *Summary, end event.Time) []byte {
	switch f := a.Function; {
	case f < Top:
		return s.AppendJSON(f, dst)
	case f.ranks():
		return s.details().ranking.appendJSON(dst, a.N > 0)
	case f.decays() && (s.count > 0 || f != DecayingMean):
		return s.details().decay.appendJSON(dst, f, a.HalfLife, end)
	case f == Percentile && s.count > 0:
		return s.details().histogram.appendPercentile(dst, a.share, s.count)
	}
	return append(dst, event.Null...)
}

// AppendJSON is AppendResult for the functions that have no settings.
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
