package event

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
)

// longestShortName leaves room in a vector for a scope, or for a space, the
// quotes and the colon.
const longestShortName = 28

// shortNames is a layout's names as the vector scan looks them up: each is one
// vector, in the one entry that its hash sends it to.
type shortNames struct {
	entries    []shortName
	weights    [16]int16
	multiplier uint32
	shift      uint32
}

type shortName struct {
	key  [32]byte // the name, padded with zeros, and in the last 4 bytes its scope
	slot int32    // noSlot if the entry is vacant
}

func newShortNames(names []scopedName) shortNames {
	for attempt := 0; ; attempt++ {
		if short, ok := placeNames(names, bits.Len(uint(len(names)))+1+attempt/32); ok {
			return short
		}
	}
}

// placeNames tries a random hash, and reports whether no two names collided.
func placeNames(names []scopedName, sizeBits int) (short shortNames, ok bool) {
	short.entries, short.shift = slices.Repeat([]shortName{{slot: noSlot}}, 1<<sizeBits), uint32(32-sizeBits)
	short.multiplier = rand.Uint32() | 1
	for i := range short.weights {
		short.weights[i] = int16(rand.Uint32())
	}
	for slot, name := range names {
		if len(name.text) > longestShortName || strings.Contains(name.text, "\x00") {
			continue // the vector scan declines these
		}
		var key [32]byte
		copy(key[:], name.text)
		binary.LittleEndian.PutUint32(key[longestShortName:], uint32(name.scope))
		entry := &short.entries[short.hash(&key)]
		if entry.slot != noSlot {
			return short, false
		}
		*entry = shortName{key, int32(slot)}
	}
	return short, true
}

// hash weighs 16 bits at a time, so that no product overflows and loses what tells
// two names apart.
func (s *shortNames) hash(key *[32]byte) uint32 {
	var sum int32
	for i, weight := range s.weights {
		sum += int32(int16(binary.LittleEndian.Uint16(key[2*i:]))) * int32(weight)
	}
	return uint32(sum) * s.multiplier >> s.shift
}
