package features

import (
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
)

const (
	leafEvents = 24
	// spareEvents stay in the tail when a leaf is cut from it, so that an event
	// that is a little out of order needs no page.
	spareEvents = 8
)

// series is the ordered events of the current key. No event in
// its tree comes after one in its tail. Its bytes are never changed in place.
type series struct {
	*pages
	number    int                  // among all of the step's
	functions []aggregate.Function // by column

	gone      event.Time // of the latest event that has been pruned
	base      []byte     // summaries of the pruned events, where all time matters
	top       []byte     // the branches of the tree's root
	height    int        // of the root; that of a leaf is 0
	pruneFrom event.Time // no leaf can be pruned before this
	count     int        // of the events in the tail
	tail      []byte

	scratch []aggregate.Summary
}

func newSeries(pages *pages, number int, functions []aggregate.Function) *series {
	return &series{pages: pages, number: number, functions: functions, scratch: make([]aggregate.Summary, len(functions))}
}

// read takes the series from stored bytes; from none, an empty one.
func (s *series) read(stored []byte) (rest []byte) {
	var n uint64
	s.gone, rest = cutTime(stored)
	s.base, rest = wire.CutField(rest)
	s.height, s.pruneFrom = 1, event.MaxTime
	s.top, rest = wire.CutField(rest)
	if len(s.top) > 0 {
		n, rest = wire.CutUvarint(rest)
		s.height = int(min(max(n, 1), maxHeight))
		s.pruneFrom, rest = cutTime(rest)
	}
	n, rest = wire.CutUvarint(rest)
	s.count = int(min(n, leafEvents+spareEvents))
	s.tail, rest = wire.CutField(rest)
	return rest
}

func (s *series) appendTo(dst []byte) []byte {
	dst = wire.AppendField(wire.AppendField(wire.AppendFixed(dst, s.gone), s.base), s.top)
	if len(s.top) > 0 {
		dst = wire.AppendFixed(binary.AppendUvarint(dst, uint64(s.height)), s.pruneFrom)
	}
	return wire.AppendField(binary.AppendUvarint(dst, uint64(s.count)), s.tail)
}

// add inserts an event. newest promises that no event comes after it. It returns
// the events that have moved into the tree, if any.
func (s *series) add(p place, columns []byte, newest bool) (paged []byte) {
	entry := s.arena.Keep(wire.AppendField(p.appendTo(s.arena.Tail()), columns))
	switch {
	case newest:
		s.tail = s.join(s.tail, entry, nil)
	case p.before(s.treeEnd()):
		s.plant(entry, p, 0)
		return entry
	default:
		s.tail = s.insertEvent(s.tail, entry, p)
	}
	s.count++
	if s.count < leafEvents+spareEvents {
		return nil
	}
	rest := skipEntries(s.tail, 0, leafEvents)
	paged = upTo(s.tail, rest)
	s.tail = rest
	s.count -= leafEvents
	s.plant(s.write(s.newPage(), paged, 0), afterAll, 1)
	first, _, _ := cutEvent(paged)
	s.pruneFrom = min(s.pruneFrom, first.at)
	return paged
}

func (s *series) insertEvent(events, entry []byte, p place) []byte {
	rest := events
	for len(rest) > 0 {
		other, _, next := cutEvent(rest)
		if p.before(other) {
			break
		}
		rest = next
	}
	return s.join(upTo(events, rest), entry, rest)
}

func (s *series) treeEnd() place {
	end := beforeAll
	for rest := s.top; len(rest) > 0; {
		_, end, rest = cutEntry(rest, s.height)
	}
	return end
}

// prune removes events up to a time, and shows each to drop, in order. It takes
// only whole leaves, and few at once. The tail goes only if that is asked for.
func (s *series) prune(horizon event.Time, tail bool, drop func(p place, columns []byte, paged bool)) {
	if len(s.top) > 0 && s.pruneFrom <= horizon {
		s.pruneTree(horizon, drop)
	}
	for tail && len(s.top) == 0 && len(s.tail) > 0 {
		p, columns, rest := cutEvent(s.tail)
		if p.at > horizon {
			return
		}
		drop(p, columns, false)
		s.gone = max(s.gone, p.at)
		s.tail = rest
		s.count = max(s.count-1, 0)
	}
}

// each shows the events in a span to visit, in order.
func (s *series) each(in span, visit func(p place, columns []byte)) {
	s.walk(s.top, s.height, in, visit)
	s.walk(s.tail, 0, in, visit)
}

func (s *series) walk(entries []byte, height int, in span, visit func(p place, columns []byte)) {
	for len(entries) > 0 {
		if height > 0 {
			var b branch
			b, entries = cutBranch(entries)
			if in.after.before(b.last) && !in.upTo.before(b.first) {
				s.walk(s.page(b.page), height-1, in, visit)
			}
			continue
		}
		p, columns, rest := cutEvent(entries)
		entries = rest
		if in.after.before(p) && !in.upTo.before(p) {
			visit(p, columns)
		}
	}
}
