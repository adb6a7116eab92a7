package features

import (
	"example.com/garnish/internal/base/wire"
)

// This file finds events by their position in a series, for last_events. It goes by the
// summaries of counter, a column that every event has, so it reads one page at each height.

// stepBack returns the place of the event that so many others follow, up to end. It reports
// false if the series has no more than those.
func (s *series) stepBack(counter int, end place, events int) (p place, found bool) {
	inTree, treeSize := s.countUpTo(counter, s.top, s.height, end)
	inTail, _ := s.countUpTo(counter, s.tail, 0, end)
	switch position := inTree + inTail - events; {
	case position <= 0:
		return p, false
	case position > treeSize:
		return s.placeAt(counter, s.tail, 0, position-treeSize), true
	default:
		return s.placeAt(counter, s.top, s.height, position), true
	}
}

// countUpTo returns how many of the events in and below some entries are not after end, and how many there are.
func (s *series) countUpTo(counter int, entries []byte, height int, end place) (upToEnd, all int) {
	for len(entries) > 0 {
		b, size, rest := cutCounted(counter, entries, height)
		entries = rest
		all += size
		if !end.before(b.last) {
			upToEnd += size
		} else if !end.before(b.first) {
			below, _ := s.countUpTo(counter, s.page(b.page), height-1, end)
			upToEnd += below
		}
	}
	return upToEnd, all
}

// placeAt returns the place of an event in or below some entries, counting from 1.
func (s *series) placeAt(counter int, entries []byte, height, position int) place {
	for len(entries) > 0 {
		b, size, rest := cutCounted(counter, entries, height)
		switch {
		case position == size:
			return b.last
		case position < size:
			return s.placeAt(counter, s.page(b.page), height-1, position)
		}
		position -= size
		entries = rest
	}
	return afterAll
}

// cutCounted reads an entry as a branch, with how many events it stands for.
func cutCounted(counter int, entries []byte, height int) (b branch, size int, rest []byte) {
	if height == 0 {
		b.first, _, rest = cutEvent(entries)
		b.last = b.first
		return b, 1, rest
	}
	b, rest = cutBranch(entries)
	count, _ := wire.CutUvarint(column(b.summaries, counter))
	return b, int(count), rest
}
