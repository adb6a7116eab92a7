package features

import (
	"encoding/binary"
	"iter"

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
	switch {
	case newest:
		s.tail = s.arena.Keep(appendEvent(append(s.arena.Tail(), s.tail...), p, columns))
	case p.before(s.treeEnd()):
		entry := s.entry(p, columns)
		s.plant(entry, p, 0)
		return entry
	default:
		s.tail = s.insertEvent(s.tail, s.entry(p, columns), p)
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

// within yields the events in a span, in order. The series must not change meanwhile.
func (s *series) within(in span) iter.Seq2[place, []byte] {
	return func(yield func(p place, columns []byte) bool) {
		if s.walk(s.top, s.height, in, yield) {
			s.walk(s.tail, 0, in, yield)
		}
	}
}

func (s *series) walk(entries []byte, height int, in span, yield func(p place, columns []byte) bool) (more bool) {
	for more = true; more && len(entries) > 0; {
		if height > 0 {
			var b branch
			b, entries = cutBranch(entries)
			if in.after.before(b.last) && !in.upTo.before(b.first) {
				more = s.walk(s.page(b.page), height-1, in, yield)
			}
			continue
		}
		p, columns, rest := cutEvent(entries)
		entries = rest
		if in.after.before(p) && !in.upTo.before(p) {
			more = yield(p, columns)
		}
	}
	return more
}

// first returns the first event in a span, with a copy of its columns.
func (s *series) first(in span) (p place, columns []byte, found bool) {
	for p, columns := range s.within(in) {
		return p, s.arena.Copy(columns), true
	}
	return p, nil, false
}

// get returns a copy of the columns of the event at a place.
func (s *series) get(p place) (columns []byte, found bool) {
	_, columns, found = s.first(span{p.previous(), p})
	return columns, found
}

// timeBefore returns the time of the last event before a place, pruned or not, or NoTime.
func (s *series) timeBefore(p place) event.Time {
	at := s.lastBefore(s.tail, 0, p)
	if at == event.NoTime {
		at = s.lastBefore(s.top, s.height, p)
	}
	return max(at, s.gone)
}

func (s *series) lastBefore(entries []byte, height int, p place) event.Time {
	at := event.NoTime
	for len(entries) > 0 {
		first, last, rest := cutEntry(entries, height)
		if !first.before(p) {
			break
		}
		if !last.before(p) {
			b, _ := cutBranch(entries)
			return s.lastBefore(s.page(b.page), height-1, p)
		}
		at = last.at
		entries = rest
	}
	return at
}

// rewrite gives the event at a place other columns.
func (s *series) rewrite(p place, columns []byte) { s.replace(p, s.entry(p, columns)) }

// replace puts an entry where the event at a place is, or removes that if the entry is nil.
func (s *series) replace(p place, entry []byte) {
	if s.treeEnd().before(p) {
		s.tail = s.replaceEvent(s.tail, p, entry)
		if entry == nil {
			s.count = max(s.count-1, 0)
		}
		return
	}
	s.cuts.forget(s.key, s.number)
	s.top = s.replaceBelow(s.top, s.height, p, entry)
	if len(s.top) == 0 {
		s.height = 1
	}
}

func (s *series) replaceEvent(events []byte, p place, entry []byte) []byte {
	for from := events; len(from) > 0; {
		other, _, rest := cutEvent(from)
		if other == p {
			return s.join(upTo(events, from), entry, rest)
		}
		from = rest
	}
	return s.join(events, nil, nil)
}

func (s *series) entry(p place, columns []byte) []byte {
	return s.arena.Keep(appendEvent(s.arena.Tail(), p, columns))
}
