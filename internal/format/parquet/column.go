package parquet

import (
	"encoding/binary"
	"iter"
	"slices"
)

// column holds one column's entries in a row group. Each is a value or a null.
type column struct {
	values int

	// numbers has the values of every storage but text and JSON. highs is nil, or has
	// the upper halves of them all, once a decimal has needed more than 64 bits.
	numbers, highs []int64

	// Text is in indexes, of the dictionary, and after those in bytes, in the plain encoding.
	// Once isPlain, it is all in bytes.
	bytes      []byte
	indexes    []int32
	dictionary textDictionary
	isPlain    bool

	gaps        []gap
	nulls       int
	repeated    bool
	repetitions []uint8 // of each entry, if the column is repeated
}

// gap is a run of nulls with one definition level.
type gap struct {
	after, nulls int32 // after counts the values before it
	definition   uint8
}

const (
	lengthBytes = 4
	// lookupBytes of values are looked up together. One at a time, the dictionaries of all
	// the columns and partitions would push each other out of the processor's cache.
	lookupBytes = 32 << 10
)

func (c *column) size() int {
	const gapBytes = 12
	return 8*(len(c.numbers)+len(c.highs)) + len(c.bytes) + 4*len(c.indexes) + c.dictionary.size() + gapBytes*len(c.gaps) + len(c.repetitions)
}

// reset keeps the memory of a column that used a fair part of it. So when the data
// moves from column to column, their memory does not add up.
func (c *column) reset() {
	*c = column{
		numbers: emptied(c.numbers), bytes: emptied(c.bytes), indexes: emptied(c.indexes), gaps: emptied(c.gaps),
		repeated: c.repeated, repetitions: emptied(c.repetitions),
	}
}

func emptied[T any](s []T) []T {
	if len(s) < cap(s)/4 {
		return nil
	}
	return s[:0]
}

// withRoom doubles a slice that is full, where append would copy a large one again and again.
func withRoom[T any](s []T, more int) []T {
	if cap(s)-len(s) >= more {
		return s
	}
	return append(make([]T, 0, 2*len(s)+more), s...)
}

func (c *column) addNull(definition, repetition uint8) {
	c.nulls++
	if c.repeated {
		c.repetitions = append(c.repetitions, repetition)
	}
	last := len(c.gaps) - 1
	if last >= 0 && c.gaps[last].after == int32(c.values) && c.gaps[last].definition == definition {
		c.gaps[last].nulls++
		return
	}
	c.gaps = append(c.gaps, gap{after: int32(c.values), nulls: 1, definition: definition})
}

func (c *column) addNumber(n int64) {
	c.values++
	c.numbers = append(withRoom(c.numbers, 1), n)
}

func (c *column) addWide(high, low int64) {
	if c.highs == nil && high != low>>63 {
		c.highs = make([]int64, len(c.numbers), cap(c.numbers))
		for i, n := range c.numbers {
			c.highs[i] = n >> 63
		}
	}
	if c.highs != nil {
		c.highs = append(c.highs, high)
	}
	c.addNumber(low)
}

func (c *column) addBytes(value []byte) {
	c.values++
	c.bytes = appendPlain(withRoom(c.bytes, lengthBytes+len(value)), value)
	if len(c.bytes) >= lookupBytes && !c.isPlain {
		c.lookUp()
	}
}

// lookUp replaces the values in bytes by their indexes, or gives the dictionary up.
func (c *column) lookUp() {
	indexes := c.indexes
	for value := range plainValues(c.bytes) {
		indexes = append(withRoom(indexes, 1), c.dictionary.index(value))
		if !isWorthDictionary(len(c.dictionary.offsets), len(indexes)) {
			c.dropDictionary()
			return
		}
	}
	if len(c.dictionary.plain) > maxDictionaryBytes || len(c.dictionary.offsets) > max(trialValues, c.values*2/3) {
		c.dropDictionary()
		return
	}
	c.indexes, c.bytes = indexes, c.bytes[:0]
}

func (c *column) dropDictionary() {
	var earlier []byte
	for _, index := range c.indexes {
		earlier = appendPlain(earlier, plainAt(c.dictionary.plain, c.dictionary.offsets[index]))
	}
	c.bytes = slices.Insert(c.bytes, 0, earlier...)
	c.indexes, c.dictionary, c.isPlain = c.indexes[:0], textDictionary{}, true
}

func appendPlain(dst, value []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}

func plainAt(plain []byte, offset uint32) []byte {
	start := offset + lengthBytes
	return plain[start : start+binary.LittleEndian.Uint32(plain[offset:])]
}

func plainValues(plain []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(plain) > 0 {
			value := plainAt(plain, 0)
			if !yield(value) {
				return
			}
			plain = plain[lengthBytes+len(value):]
		}
	}
}

// appendDefinitions appends the definition level of each entry.
func (c *column) appendDefinitions(dst []uint8, defined uint8) []uint8 {
	done := 0
	for _, g := range c.gaps {
		dst = appendRun(dst, defined, int(g.after)-done)
		dst = appendRun(dst, g.definition, int(g.nulls))
		done = int(g.after)
	}
	return appendRun(dst, defined, c.values-done)
}

func appendRun(dst []uint8, level uint8, count int) []uint8 {
	start := len(dst)
	dst = append(dst, make([]uint8, count)...)
	run := dst[start:]
	if count > 0 {
		run[0] = level
	}
	for filled := 1; filled < count; filled *= 2 {
		copy(run[filled:], run[:filled])
	}
	return dst
}
