package segment

import (
	"bytes"
	"math/bits"

	"example.com/garnish/internal/base/keysort"
	"example.com/garnish/internal/base/prefetch"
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

// A Query asks whether a segment has a row, or a key. Its filter is fetched from memory
// between Ask and MayHave, so several segments are best asked before any answers.
type Query struct {
	segment *Segment // nil if the row lies outside it
	part    int
}

// Ask takes a row or a key, and its Hash.
func (s *Segment) Ask(row []byte, hash uint64) Query {
	word := keysort.Word(row)
	if len(s.parts) == 0 || word > s.lastWord || word < s.starts[0][0] && len(row) >= 8 {
		return Query{}
	}
	i := s.partOf(row)
	if f := s.parts[i].cached.filter; f != nil {
		filterWord, _ := f.locate(hash)
		prefetch.Slice(filterWord[:1])
	}
	return Query{s, i}
}

// MayHave takes what Ask did, and reports false if the segment does not have it.
func (q Query) MayHave(row []byte, hash uint64, cache *Cache) (bool, error) {
	s, next := q.segment, q.part+1
	if s == nil {
		return false, nil
	}
	summary, err := cache.summary(s, &s.parts[q.part])
	if err != nil {
		return false, err
	}
	if summary.filter.mayHave(hash) {
		return true, nil
	}
	// A row may start just where the next part does.
	sameStart := next < len(s.parts) && (len(row) < 16 || s.starts[next] == startOf(row))
	return sameStart && bytes.HasPrefix(s.parts[next].separator, row), nil
}
