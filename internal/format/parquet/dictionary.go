package parquet

import (
	"bytes"
	"hash/maphash"
	"math/rand/v2"
)

const (
	maxDictionaryBytes  = 1 << 20
	maxDictionaryValues = 1 << 14
	// trialValues is how many distinct values a dictionary takes before it must show its worth.
	trialValues = 1 << 10
)

// The seeds decide only where a value lies in a table, so files do not depend on them.
var (
	textSeed   = maphash.MakeSeed()
	numberSeed = rand.Uint64() | 1
)

func isWorthDictionary(distinct, values int) bool {
	return distinct <= trialValues || distinct <= maxDictionaryValues && distinct < values-values/16
}

// textDictionary numbers the distinct values of a column, in the order in which they come.
type textDictionary struct {
	slots   []textSlot // open addressing, at most half full
	plain   []byte     // the values, as a dictionary page has them
	offsets []uint32   // of each in plain
}

type textSlot struct {
	hash   uint32
	number int32 // from 1; 0 is an empty slot
}

func (d *textDictionary) size() int { return 8*len(d.slots) + len(d.plain) + 4*len(d.offsets) }

// index returns the number of a value, which it adds if need be.
func (d *textDictionary) index(value []byte) int32 {
	if 2*len(d.offsets) >= len(d.slots) {
		d.grow()
	}
	hash := uint32(maphash.Bytes(textSeed, value))
	mask := uint32(len(d.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := &d.slots[at]
		if slot.number == 0 {
			d.offsets = append(d.offsets, uint32(len(d.plain)))
			d.plain = appendPlain(withRoom(d.plain, lengthBytes+len(value)), value)
			*slot = textSlot{hash, int32(len(d.offsets))}
			return slot.number - 1
		}
		if slot.hash == hash && bytes.Equal(plainAt(d.plain, d.offsets[slot.number-1]), value) {
			return slot.number - 1
		}
	}
}

func (d *textDictionary) grow() {
	old := d.slots
	d.slots = make([]textSlot, max(4*len(old), 16))
	mask := uint32(len(d.slots) - 1)
	for _, slot := range old {
		if slot.number == 0 {
			continue
		}
		at := slot.hash & mask
		for d.slots[at].number != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = slot
	}
}

// numberDictionary numbers the distinct values of one column after another.
type numberDictionary struct {
	slots    []uint16 // each is an index in distinct plus 1, or 0
	distinct []int64
	indexes  []int32
}

// fill reports false if the numbers are better left plain.
func (d *numberDictionary) fill(numbers []int64) bool {
	shift := 64 - 4
	for 1<<(64-shift) < 4*min(len(numbers), maxDictionaryValues) {
		shift--
	}
	d.slots = append(d.slots[:0], make([]uint16, 1<<(64-shift))...)
	d.indexes = append(d.indexes[:0], make([]int32, len(numbers))...)
	d.distinct = d.distinct[:0]
	slots, indexes := d.slots, d.indexes
	mask := uint64(len(slots) - 1)
	for i, n := range numbers {
		mixed := uint64(n) * numberSeed
		at := (mixed ^ mixed>>32) * numberSeed >> (shift & 63)
		for slots[at] != 0 && d.distinct[slots[at]-1] != n {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			d.distinct = append(d.distinct, n)
			slots[at] = uint16(len(d.distinct))
			if !isWorthDictionary(len(d.distinct), i+1) {
				return false
			}
		}
		indexes[i] = int32(slots[at]) - 1
	}
	return len(d.distinct) <= len(numbers)/2
}
