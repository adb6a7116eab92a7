// Package aggregate has the functions that features and windows compute.
//
// A [Set] reads an event's operands. A [Summary] takes operands in, merges with
// others, and gives a result. [Buckets] keeps summaries in a step's state.
// Sums are exact, so a result never depends on how its operands were grouped.
package aggregate

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/garnish/internal/event"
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

// appendOperand appends what the function keeps of a value that is not null:
// nothing for count, a stored decimal for arithmetic, a key for distinct, and
// otherwise the value itself.
func (f Function) appendOperand(dst, value []byte) ([]byte, error) {
	switch f {
	case Count:
		return dst, nil
	case Sum, Mean, Stddev:
		number := event.Text(value) // databases send decimals as text
		if first := value[0]; (first == '"' || first > '9') && !event.IsNumber(number) {
			return nil, fmt.Errorf("%s needs numbers, and this is %s: %.60s", f, event.KindOf(value), value)
		}
		d, ok := parseDecimal(number)
		if !ok {
			return nil, fmt.Errorf("%.60s has digits more than %d places from the point, which is too far for %s", value, mostPlaces, f)
		}
		return d.appendStored(dst), nil
	case Min, Max:
		if value[0] > '9' {
			return nil, fmt.Errorf("%s needs numbers or text, and this is %s", f, event.KindOf(value))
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

// compare orders numbers by value, and after them texts by their bytes.
func compare(a, b []byte) int {
	switch aText, bText := a[0] == '"', b[0] == '"'; {
	case aText && bText:
		return bytes.Compare(event.Text(a), event.Text(b))
	case aText:
		return 1
	case bText:
		return -1
	}
	return event.CompareNumbers(a, b)
}
