// Package aggregate has the functions that features and windows compute.
//
// A [Set] reads an event's operands. A [Summary] takes operands in, merges with
// others, and gives a result. [Buckets] keeps summaries in a step's state.
// Summaries merge exactly, even those that estimate, so a result never depends on how
// its operands were grouped.
package aggregate

import (
	"cmp"
	"slices"
	"time"

	"example.com/garnish/internal/data/compare"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// Function is one of the aggregate functions, by its name in a pipeline.
type Function uint8

// The functions.
const (
	Count Function = iota
	Sum
	Mean
	Stddev
	Min
	Max
	First
	Last
	Distinct
	List
	Top
	Bottom
	Percentile
	ApproxDistinct
	// These are count, sum and mean with a half-life.
	DecayingCount
	DecayingSum
	DecayingMean
)

var names = [...]string{
	"count", "sum", "mean", "stddev", "min", "max", "first", "last", "distinct", "list",
	"top", "bottom", "percentile", "approx_distinct",
}

var decaying = map[Function]Function{Count: DecayingCount, Sum: DecayingSum, Mean: DecayingMean}

// Named returns the function with a name and a half-life, or 0, that the settings allow.
func Named(name string, halfLife time.Duration) Function {
	f := Function(slices.Index(names[:], name))
	if halfLife > 0 {
		return decaying[f]
	}
	return f
}

// chooses reports whether the result is one of the operands.
func (f Function) chooses() bool { return f == Min || f == Max || f == First || f == Last }

// ranks reports whether the result is the best of the operands.
func (f Function) ranks() bool { return f == Top || f == Bottom }

func (f Function) decays() bool { return f == DecayingCount || f == DecayingSum || f == DecayingMean }

// CountsValues reports whether the result is how many operands differ.
func (f Function) CountsValues() bool { return f == Distinct || f == ApproxDistinct }

// wantsNumbers is false of top and bottom, which want them of by.
func (f Function) wantsNumbers() bool {
	return Sum <= f && f <= Max || f == Percentile || f == DecayingSum || f == DecayingMean
}

// prefer is negative if min, max, top or bottom takes a over b, and 0 for a tie. All take a number
// over a time, and a time over a word, so a stray "n/a" is never the greatest amount.
func (f Function) prefer(a, b []byte, zone *time.Location) int {
	sign := 1
	if f == Max || f == Top {
		sign = -1
	}
	if a[0] != '"' && b[0] != '"' {
		return sign * compareNumbers(a, b)
	}
	x := compare.Read(event.Text(a), zone)
	y := compare.Read(event.Text(b), zone)
	if x.Kind != y.Kind {
		return compare.Order(x, y)
	}
	return sign * compare.Order(x, y)
}

// compareNumbers is quick for short numbers of one scale, as amounts are.
func compareNumbers(a, b []byte) int {
	x, scale, isShort := decimal.ParseShort(a)
	y, otherScale, isOtherShort := decimal.ParseShort(b)
	if isShort && isOtherShort && scale == otherScale {
		return cmp.Compare(x, y)
	}
	return event.CompareNumbers(a, b)
}
