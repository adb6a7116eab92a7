package window

import (
	"encoding/binary"
	"time"

	"example.com/garnish/internal/base/wire"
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

// session is an open session. Those of one key never overlap.
type session struct {
	span
	id     event.Time // that of the event that began it, so it lies inside; it names the bucket
	events uint64
}

// history is the head of a key's sessions. They close in order, so a key that has
// any has a head.
type history struct {
	open     bool
	latest   session
	olderEnd event.Time // no other session ends after this
}

func (s *sessions) load(key []byte) (h history) {
	stored := s.space.Get(key, s.piece(headPiece))
	h.latest, stored, h.open = cutSession(stored)
	h.olderEnd = event.NoTime
	if len(stored) > 0 {
		cutRow(stored, &h.olderEnd)
	}
	return h
}

func (s *sessions) save(key []byte, h *history) {
	s.stored = appendSession(s.stored[:0], h.latest)
	if h.olderEnd != event.NoTime {
		s.stored = appendRow(s.stored, h.olderEnd)
	}
	s.space.Set(key, s.piece(headPiece), s.stored)
}

func appendSession(dst []byte, one session) []byte {
	return binary.AppendUvarint(appendRow(dst, one.start, one.id, one.end), one.events)
}

func cutSession(stored []byte) (one session, rest []byte, ok bool) {
	one.events, rest = wire.CutUvarint(cutRow(stored, &one.start, &one.id, &one.end))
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

func (s *sessions) add(a *arrival) bool {
	h := s.load(a.key)
	own := span{a.Time, a.Time.Add(s.gap)}
	// No session is shorter than the gap, so an event touches two at most.
	touched := make([]session, 0, 2)
	merged := session{span: own, id: a.Time, events: 1}
	for from, maxEvents := a.Time, uint64(0); len(touched) < cap(touched); {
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
			merged.id, maxEvents = one.id, one.events
		}
	}
	if s.closesAt(merged.span) <= a.Watermark {
		return false
	}
	for _, one := range touched {
		s.absorb(a.key, &h, one, merged)
	}
	s.place(a.key, &h, merged)
	if len(touched) == 0 {
		s.space.Set(a.key, s.bucket(merged.id), nil) // which spares Add a search of the disk
		s.clock.Set(s.closesAt(merged.span), a.key, s.tagOf(closeTag, merged.id), s.fieldsOf(a.event))
	}
	s.buckets.Add(a.key, s.bucket(merged.id), a.Time, a.operands)
	if s.allowLate > 0 {
		s.clock.Set(merged.end, a.key, s.tagOf(endTag, merged.id), s.fieldsOf(a.event))
	}
	return true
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
		s.stored = appendSession(s.stored[:0], one)
		s.space.Set(key, s.piece(olderPiece, one.end), s.stored)
		h.olderEnd = max(h.olderEnd, one.end)
	}
	s.save(key, h)
}

func (s *sessions) fire(due *keyclock.Due) {
	h := s.load(due.Key)
	id := timeIn(due.Tag, 0)
	one, ok := s.firstAfter(due.Key, &h, id)
	switch closing := s.closesAt(one.span); {
	case !ok || one.id != id: // it has been merged into another
	case due.Tag[0] == endTag:
		if closing > due.Watermark {
			s.emitBucket(due.Key, s.bucket(id), due.Payload, one.span, false)
		}
	case closing > due.At:
		s.clock.Set(closing, due.Key, due.Tag, due.Payload)
	default:
		s.emitBucket(due.Key, s.bucket(id), due.Payload, one.span, true)
		s.discard(due.Key, s.bucket(id), nil)
		if id == h.latest.id {
			s.space.Delete(due.Key, s.piece(headPiece))
		} else {
			s.space.Delete(due.Key, s.piece(olderPiece, one.end))
		}
	}
}

func (s *sessions) preview(key, fields []byte, changed span, watermark event.Time) (event.Time, bool) {
	h := s.load(key)
	one, ok := s.firstAfter(key, &h, max(changed.start, watermark))
	ok = ok && one.start < changed.end
	if ok {
		s.emitBucket(key, s.bucket(one.id), fields, one.span, false)
	}
	return one.end, ok
}

func (s *sessions) describe(dst, key []byte) []byte {
	h := s.load(key)
	for one, ok := s.firstAfter(key, &h, event.MinTime); ok; one, ok = s.firstAfter(key, &h, one.end) {
		dst = s.describeBucket(dst, key, s.bucket(one.id), one.span)
	}
	return dst
}
