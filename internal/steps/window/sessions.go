package window

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// sessions keeps a key's latest session in its head, so that an event in order
// costs one read, and the others by their ends. A session's closing timer is
// set once, and set again when it fires if the session has grown meanwhile.
type sessions struct {
	*instance
	gap time.Duration
}

// session is one that is open, or that late events may yet change. Those of one key never overlap.
type session struct {
	span
	tally
	id event.Time // that of an event that it has had, and inside it; it names the bucket
}

// history is the head of a key's sessions. They go in order, so a key that has
// any within the horizon has a head.
type history struct {
	open     bool
	latest   session
	olderEnd event.Time // no other session ends after this

	// These are of the latest, if it is inline.
	label   label
	partial []byte
}

// read changes nothing. What the result points to is valid until the head changes.
func (s *sessions) read(key []byte) history { return cutHistory(s.space.Get(key, s.piece(headPiece))) }

// load returns a history in which no session is inline.
func (s *sessions) load(key []byte) history {
	h := s.read(key)
	if h.isInline() {
		s.unpack(key, &h)
		s.save(key, &h)
	}
	return h
}

// save leaves the head in stored.
func (s *sessions) save(key []byte, h *history) {
	s.stored = appendHistory(s.stored[:0], h)
	s.space.Set(key, s.piece(headPiece), s.stored)
}

func appendSession(dst []byte, one session) []byte {
	return one.appendTally(appendRow(dst, one.start, one.id, one.end))
}

func cutSession(stored []byte) (one session, rest []byte, ok bool) {
	one.tally, rest = cutTally(cutRow(stored, &one.start, &one.id, &one.end))
	return one, rest, one.events > 0
}

// firstAfter returns the first session that ends after a time.
func (s *sessions) firstAfter(key []byte, h *history, at event.Time) (session, bool) {
	if at < h.olderEnd {
		if _, stored, ok := s.firstPiece(key, olderPiece, at+1); ok {
			one, _, ok := cutSession(stored)
			return one, ok
		}
	}
	return h.latest, h.open && at < h.latest.end
}

func (s *sessions) add(a *arrival) verdict {
	if s.inlines {
		if verdict, added := s.addInline(a); added {
			return verdict
		}
	}
	h := s.load(a.key)
	own := span{a.At, a.At.Add(s.gap)}
	// No session is shorter than the gap, so an event touches two at most.
	touched := make([]session, 0, 2)
	merged := session{span: own, id: a.At, tally: tally{events: 1}}
	scheduled := false // merged has the timer of the session whose ID it takes
	for from, maxEvents := a.At, uint64(0); len(touched) < cap(touched); {
		one, ok := s.firstAfter(a.key, &h, from)
		if !ok || one.start >= own.end {
			break
		}
		merged.start = min(merged.start, one.start)
		merged.end = max(merged.end, one.end)
		merged.events += one.events
		touched = append(touched, one)
		from = one.end
		if one.events > maxEvents {
			merged.id, maxEvents, scheduled = one.id, one.events, !one.emitted
		}
	}
	verdict := s.judgeMerge(a, merged.span, touched)
	if verdict == tooLate {
		return tooLate
	}
	for _, one := range touched {
		s.absorb(a.key, &h, one, merged)
		if one.start != merged.start {
			s.deleteResult(a.key, one.start)
		}
	}
	s.place(a.key, &h, merged)
	if len(touched) == 0 {
		s.space.Set(a.key, s.bucket(merged.id), nil) // which spares Add a search of the disk
	}
	if !scheduled {
		s.schedule(a, merged)
	}
	s.buckets.Add(a.key, s.bucket(merged.id), a.Entry)
	if s.allowLate > 0 {
		s.clock.Set(merged.end, a.key, s.tagOf(endTag, merged.id), s.labelOf(a.event))
	}
	return verdict
}

// judgeMerge is judge for an event that would make one session of those that it touches.
func (s *sessions) judgeMerge(a *arrival, merged span, touched []session) verdict {
	if !s.revises {
		return s.judge(a, merged)
	}
	if len(touched) > 0 && touched[0].start <= a.At {
		return s.judge(a, touched[0].span)
	}
	if a.At < a.horizon { // it may be inside a session that is gone
		return tooLate
	}
	if len(touched) > 0 {
		return s.judge(a, touched[0].span)
	}
	return s.judge(a, merged)
}

// absorb takes a session out of the history, and moves its content to the one that replaces it.
func (s *sessions) absorb(key []byte, h *history, one, merged session) {
	if one.id == h.latest.id {
		h.open = false
	} else {
		s.space.Delete(key, s.piece(olderPiece, one.end))
	}
	if one.id != merged.id {
		s.buckets.Merge(key, s.bucket(merged.id), s.piece(bucketPiece, one.id))
	}
	if s.allowLate > 0 {
		s.clock.Delete(one.end, key, s.tagOf(endTag, one.id))
	}
}

// place puts a session into the history.
func (s *sessions) place(key []byte, h *history, one session) {
	if !h.open || one.end > h.latest.end {
		one, h.latest = h.latest, one
	}
	if h.open {
		s.saveOlder(key, one)
		h.olderEnd = max(h.olderEnd, one.end)
	}
	h.open = true
	s.save(key, h)
}

func (s *sessions) saveOlder(key []byte, one session) {
	s.stored = appendSession(s.stored[:0], one)
	s.space.Set(key, s.piece(olderPiece, one.end), s.stored)
}

func (s *sessions) fire(due *keyclock.Due) {
	if due.Tag[0] == inlineTag {
		s.closeInline(due)
		return
	}
	h := s.load(due.Key)
	id := timeIn(due.Tag, 0)
	one, ok := s.firstAfter(due.Key, &h, id)
	closing := s.closesAt(one.span)
	switch {
	case !ok || one.id != id || one.emitted: // it has been merged into another, or split
	case due.Tag[0] == endTag:
		if closing > due.Watermark {
			s.emitEarly(due.Key, one, due.Payload)
		}
	case closing > due.At:
		s.clock.Set(closing, due.Key, due.Tag, due.Payload)
	default:
		s.close(due.Key, &h, one, due.Payload)
	}
}

// close emits a session's final result.
func (s *sessions) close(key []byte, h *history, one session, l label) {
	r, found := s.recall(key, one.start)
	s.publish(&r, one.span, l, s.membersOf(key, s.bucket(one.id), one.span))
	if !found && !s.keeps(one.span) {
		s.drop(key, h, one)
		return
	}
	s.keep(key, &r)
	one.emitted = true
	if one.id == h.latest.id {
		h.latest = one
		s.save(key, h)
	} else {
		s.saveOlder(key, one)
	}
}

func (s *sessions) drop(key []byte, h *history, one session) {
	s.discard(key, s.bucket(one.id), nil)
	if h.open && one.id == h.latest.id {
		s.space.Delete(key, s.piece(headPiece))
	} else {
		s.space.Delete(key, s.piece(olderPiece, one.end))
	}
}

func (s *sessions) emitEarly(key []byte, one session, l label) {
	r, _ := s.recall(key, one.start)
	s.publishEarly(&r, one.span, l, s.membersOf(key, s.bucket(one.id), one.span))
	if s.revises {
		s.remember(key, one.start, &r)
	}
}

func (s *sessions) preview(key []byte, l label, changed span, watermark event.Time) (event.Time, bool) {
	h := s.load(key)
	one, ok := s.firstAfter(key, &h, max(changed.start, watermark))
	ok = ok && one.start < changed.end
	if ok && !one.emitted {
		s.emitEarly(key, one, l)
	}
	return one.end, ok
}

func (s *sessions) describe(dst, key []byte) []byte {
	h := s.read(key)
	for one, ok := s.firstAfter(key, &h, event.MinTime); ok; one, ok = s.firstAfter(key, &h, one.end) {
		if h.isInline() && one == h.latest {
			return s.describeWindow(dst, one.span, s.membersIn(h.partial, one.span), one.emitted)
		}
		dst = s.describeWindow(dst, one.span, s.membersOf(key, s.bucket(one.id), one.span), one.emitted)
	}
	return dst
}
