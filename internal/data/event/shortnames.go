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

func newShortNames(names []scopedName) (short shortNames) {
	wanted := make([]shortName, 0, len(names))
	for slot, name := range names {
		if len(name.text) > longestShortName || strings.Contains(name.text, "\x00") {
			continue // the vector scan declines these
		}
		entry := shortName{slot: int32(slot)}
		copy(entry.key[:], name.text)
		binary.LittleEndian.PutUint32(entry.key[longestShortName:], uint32(name.scope))
		wanted = append(wanted, entry)
	}
	for sizeBits := bits.Len(uint(len(names))) + 1; ; sizeBits++ {
		if short.chooseHash(wanted, sizeBits) {
			short.entries = slices.Repeat([]shortName{{slot: noSlot}}, 1<<sizeBits)
			for _, entry := range wanted {
				short.entries[short.hash(&entry.key)] = entry
			}
			return short
		}
	}
}

// chooseHash tries some random hashes, and reports whether one keeps all names apart.
func (s *shortNames) chooseHash(names []shortName, sizeBits int) bool {
	const attempts = 32
	taken := make([]bool, 1<<sizeBits)
	collides := func(name shortName) (collided bool) {
		at := s.hash(&name.key)
		collided, taken[at] = taken[at], true
		return collided
	}
	for range attempts {
		s.shift = uint32(32 - sizeBits)
		s.multiplier = rand.Uint32() | 1
		for i := range s.weights {
			s.weights[i] = int16(rand.Uint32())
		}
		clear(taken)
		if !slices.ContainsFunc(names, collides) {
			return true
		}
	}
	return false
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
