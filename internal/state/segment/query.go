package segment

import (
	"bytes"
	"math/bits"

	"example.com/garnish/internal/base/keysort"
)

// A keyStart is the first two words of a key. Timers of one time have the first in common.
type keyStart [2]uint64

func startOf(key []byte) keyStart {
	return keyStart{keysort.Word(key), keysort.Word(key[min(len(key), 8):])}
}

// partOf returns the last part whose separator is not above a key, or the first.
func (s *Segment) partOf(key []byte) int {
	start := startOf(key)
	low := 0
	for count := len(s.starts); count > 1; count -= count / 2 {
		middle := low + count/2
		other := s.starts[middle]
		// Which half comes next is a toss of a coin, so it is worked out with no branch.
		_, above := bits.Sub64(start[1], other[1], 0)
		_, above = bits.Sub64(start[0], other[0], above)
		if other == start && bytes.Compare(s.parts[middle].separator, key) > 0 {
			above = 1
		}
		low += count / 2 & (int(above) - 1)
	}
	return low
}

// spans reports false for a row or a key that lies outside the segment.
func (s *Segment) spans(row []byte) bool {
	word := keysort.Word(row)
	return len(s.parts) > 0 && word <= s.lastWord && (word >= s.starts[0][0] || len(row) < 8)
}

// Warm announces a call of MayHaveRow.
func (s *Segment) Warm(row []byte, hash uint64) {
	if s.allRows != nil && s.spans(row) {
		s.allRows.warm(hash)
	}
}

// MayHaveRow reports false if no key starts with a row. It takes the row's Hash.
func (s *Segment) MayHaveRow(row []byte, hash uint64, cache *Cache) (bool, error) {
	if !s.spans(row) {
		return false, nil
	}
	allRows, err := cache.allRows(s)
	if err != nil || allRows != nil && !allRows.mayHave(hash) {
		return false, err
	}
	i := s.partOf(row)
	may, err := s.partMayHave(i, hash, cache)
	startsNextPart := i+1 < len(s.parts) && bytes.HasPrefix(s.parts[i+1].separator, row)
	return may || startsNextPart, err
}

// MayHaveKey is MayHaveRow for one key, and the Hash of all of it.
func (s *Segment) MayHaveKey(key []byte, hash uint64, cache *Cache) (bool, error) {
	if !s.spans(key) {
		return false, nil
	}
	return s.partMayHave(s.partOf(key), hash, cache)
}

func (s *Segment) partMayHave(part int, hash uint64, cache *Cache) (bool, error) {
	summary, err := cache.summary(s, &s.parts[part])
	return err == nil && summary.filter.mayHave(hash), err
}
