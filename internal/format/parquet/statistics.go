package parquet

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxBoundBytes keeps long text out of the footer. A column whose bounds are longer has none.
const maxBoundBytes = 256

// statisticsOf takes the column's numbers, or just the distinct ones.
func statisticsOf(f *field, c *column, numbers []int64) format.Statistics {
	statistics := format.Statistics{NullCount: int64(c.nulls)}
	var least, greatest []byte
	switch {
	case c.values == 0, f.storage == jsonStorage:
		return statistics
	case f.storage == textStorage && c.isPlain:
		least, greatest = textBounds(c.bytes)
	case f.storage == textStorage:
		least, greatest = textBounds(c.dictionary.plain)
	case f.storage == doubleStorage:
		least, greatest = doubleBounds(numbers)
	case c.highs != nil:
		least, greatest = wideBounds(numbers, c.highs)
	default:
		least = appendNumbers(nil, f.storage, []int64{slices.Min(numbers)}, nil)
		greatest = appendNumbers(nil, f.storage, []int64{slices.Max(numbers)}, nil)
	}
	if max(len(least), len(greatest)) > maxBoundBytes {
		return statistics
	}
	statistics.MinValue, statistics.MaxValue = bytes.Clone(least), bytes.Clone(greatest)
	statistics.IsMinValueExact, statistics.IsMaxValueExact = thrift.New(true), thrift.New(true)
	return statistics
}

func textBounds(plain []byte) (least, greatest []byte) {
	least = plainAt(plain, 0)
	greatest = least
	for value := range plainValues(plain) {
		if bytes.Compare(value, least) < 0 {
			least = value
		} else if bytes.Compare(value, greatest) > 0 {
			greatest = value
		}
	}
	return least, greatest
}

// doubleBounds spans both zeros where it has either, as the format asks.
func doubleBounds(numbers []int64) (least, greatest []byte) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, n := range numbers {
		value := math.Float64frombits(uint64(n))
		low, high = min(low, value), max(high, value)
	}
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	encode := func(value float64) []byte {
		return appendNumbers(nil, doubleStorage, []int64{int64(math.Float64bits(value))}, nil)
	}
	return encode(low), encode(high)
}

func wideBounds(lows, highs []int64) (least, greatest []byte) {
	compare := func(a, b int) int {
		return cmp.Or(cmp.Compare(highs[a], highs[b]), cmp.Compare(uint64(lows[a]), uint64(lows[b])))
	}
	first, last := 0, 0
	for i := range lows {
		if compare(i, first) < 0 {
			first = i
		} else if compare(i, last) > 0 {
			last = i
		}
	}
	encode := func(i int) []byte { return appendNumbers(nil, decimalStorage, lows[i:i+1], highs[i:i+1]) }
	return encode(first), encode(last)
}
