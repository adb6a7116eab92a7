package event

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
)

// shortNames is a layout's names of under 16 bytes as the vector scan looks them
// up: each is two words, in the one entry that the multiplier sends it to.
type shortNames struct {
	entries    []shortName
	multiplier uint64
	shift      uint64
	// longest is the length up to which a name that is not here has no slot.
	longest int
}

type shortName struct {
	low, high uint64
	slot      uint32
}

const (
	longestShortName = 15
	// longestScanned leaves room, in a guess, for a space, the quotes and the colon.
	longestScanned = 28
)

func newShortNames(names []string) shortNames {
	for attempt := 0; ; attempt++ {
		if short, ok := placeNames(names, bits.Len(uint(len(names)))+1+attempt/32); ok {
			return short
		}
	}
}

// placeNames tries a random hash, and reports whether no two names collided.
func placeNames(names []string, sizeBits int) (short shortNames, ok bool) {
	vacant := shortName{low: '"'} // no name that the vector scan takes has a quote
	short = shortNames{
		entries: slices.Repeat([]shortName{vacant}, 1<<sizeBits), longest: longestScanned,
		multiplier: rand.Uint64() | 1, shift: uint64(64 - sizeBits),
	}
	for slot, name := range names {
		if len(name) > longestShortName {
			short.longest = longestShortName
			continue
		}
		if strings.ContainsAny(name, "\x00\"") {
			continue // these can only be written with escapes
		}
		var padded [16]byte
		copy(padded[:], name)
		low, high := binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
		entry := &short.entries[(low*short.multiplier+high)*short.multiplier>>short.shift]
		if *entry != vacant {
			return short, false
		}
		*entry = shortName{low, high, uint32(slot)}
	}
	return short, true
}
