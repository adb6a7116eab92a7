// Package aggregate has the functions that features and windows compute.
//
// A [Set] reads an event's operands. A [Summary] takes operands in, merges with
// others, and gives a result. [Buckets] keeps summaries in a step's state.
// Sums are exact, so a result never depends on how its operands were grouped.
package aggregate

import (
	"fmt"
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
)

var names = [...]string{"count", "sum", "mean", "stddev", "min", "max", "first", "last", "distinct", "list"}

// Named returns the function with a name that the settings allow.
func Named(name string) Function { return Function(slices.Index(names[:], name)) }

func (f Function) String() string { return names[f] }

// chooses reports whether the result is one of the operands.
func (f Function) chooses() bool { return f == Min || f == Max || f == First || f == Last }

// appendOperand appends what the function keeps of a value that is not null:
// nothing for count, a stored decimal for arithmetic, a key for distinct, and
// otherwise the value itself.
func (f Function) appendOperand(dst, value []byte, zone *time.Location) ([]byte, error) {
	switch f {
	case Count:
		return dst, nil
	case Sum, Mean, Stddev:
		number := event.Text(value) // databases send decimals as text
		if first := value[0]; (first == '"' || first > '9') && !event.IsNumber(number) {
			return nil, fmt.Errorf("%s needs numbers, and this is %s: %.60s", f, event.KindOf(value), value)
		}
		d, err := decimal.Parse(number)
		if err != nil {
			return nil, fmt.Errorf("%s cannot take %.60s: %w", f, value, err)
		}
		return appendDecimal(dst, d), nil
	case Min, Max:
		if value[0] > '9' {
			return nil, fmt.Errorf("%s needs numbers or text, and this is %s", f, event.KindOf(value))
		}
		if value[0] == '"' {
			if err := compare.Read(event.Text(value), zone).Doubt(); err != nil {
				return nil, fmt.Errorf("%s cannot order %.60s: %w", f, value, err)
			}
		}
	case Distinct:
		if key, ok := event.AppendKey(dst, value, 0); ok {
			return key, nil
		}
		dst = append(dst, 0xFF) // no text starts so
	case First, Last, List:
	}
	return append(dst, value...), nil
}

// skips reports whether a value is null, or a gap where the function wants numbers.
func (f Function) skips(value []byte) bool {
	return event.IsNull(value) || value[0] == '"' && Sum <= f && f <= Max && compare.IsGap(value)
}

// prefer is negative if min or max takes a over b, and 0 for a tie. Both take a number
// over a time, and a time over a word, so a stray "n/a" is never the greatest amount.
func (f Function) prefer(a, b []byte, zone *time.Location) int {
	sign := 1
	if f == Max {
		sign = -1
	}
	if a[0] != '"' && b[0] != '"' {
		return sign * event.CompareNumbers(a, b)
	}
	x := compare.Read(event.Text(a), zone)
	y := compare.Read(event.Text(b), zone)
	if x.Kind != y.Kind {
		return compare.Order(x, y)
	}
	return sign * compare.Order(x, y)
}
