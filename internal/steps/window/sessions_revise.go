package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// This file changes sessions that have been emitted, and lets them go. A session's result
// is kept by its start, and outlasts it if that start is lost.

// schedule sees to it that a session is emitted, given that it has no timer.
func (s *sessions) schedule(a *arrival, one session) {
	if s.revises && one.end <= a.closed {
		s.gather(one.end, a.key, s.tagOf(reviseTag, one.id), s.labelOf(a.event))
	} else {
		s.clock.Set(s.closesAt(one.span), a.key, s.tagOf(closeTag, one.id), s.labelOf(a.event))
	}
}

func (s *sessions) revise(revision state.Timer) {
	key, id := revision.Key, timeIn(revision.Tag, 0)
	h := s.load(key)
	one, ok := s.firstAfter(key, &h, id)
	switch {
	case revision.Tag[0] == checkTag:
		if !ok || one.start != id {
			s.deleteResult(key, id)
		}
	case !ok || one.id != id || one.emitted:
	case one.end > s.clock.Watermark(key): // it has grown since
		s.clock.Set(one.end, key, s.tagOf(closeTag, id), revision.Payload)
	default:
		s.close(key, &h, one, revision.Payload)
	}
}

// deleteResult takes back what has been emitted for a start that no session has any longer.
func (s *sessions) deleteResult(key []byte, start event.Time) {
	r, _ := s.recall(key, start)
	if r.status == absent {
		return
	}
	s.withdraw(&r)
	if !s.retractable || r.finals == 0 {
		s.space.Delete(key, s.piece(resultPiece, start))
		return
	}
	s.keep(key, &r) // a retraction can bring the start back, and its revisions then go on
}

func (s *sessions) keep(key []byte, r *result) {
	s.remember(key, r.start, r)
	s.clock.SetCleanup(r.end, key, s.tagOf(expireTag, r.start))
}

func (s *sessions) expire(key []byte, start, end event.Time) {
	if h := s.read(key); h.isInline() && h.latest.emitted && h.latest.span == (span{start, end}) {
		s.space.Delete(key, s.piece(headPiece))
		return
	}
	r := s.readResult(s.space.Get(key, s.piece(resultPiece, start)))
	if r.span != (span{start, end}) {
		return // it has been revised or deleted
	}
	h := s.load(key)
	one, ok := s.endingAt(key, &h, end)
	if ok && one.emitted && one.start == start {
		s.drop(key, &h, one)
		s.space.Delete(key, s.piece(resultPiece, start))
		return
	}
	one, ok = s.firstAfter(key, &h, start)
	switch {
	case !s.revises: // an edit has made its results final
		s.space.Delete(key, s.piece(resultPiece, start))
	case !ok || one.start != start:
		s.withdraw(&r)
		s.space.Delete(key, s.piece(resultPiece, start))
	case one.end <= s.clock.Watermark(key):
		s.close(key, &h, one, append(label(nil), r.label...))
	default:
		// The session is open again, and later steps are about to let go of its result.
		s.emitter.retract(&r)
		s.remember(key, start, &r)
	}
}

// endingAt also finds a session that has outlasted the head, which one that went at once has taken along.
func (s *sessions) endingAt(key []byte, h *history, end event.Time) (session, bool) {
	if h.open && h.latest.end == end {
		return h.latest, true
	}
	one, _, ok := cutSession(s.space.Get(key, s.piece(olderPiece, end)))
	return one, ok
}

// retract takes an event out of its session, which may shrink, split in two or go.
func (s *sessions) retract(a *arrival) {
	h := s.load(a.key)
	one, ok := s.firstAfter(a.key, &h, a.At)
	if !ok || s.judge(a, one.span) == tooLate || !s.buckets.Retract(a.key, s.bucket(one.id), a.Entry) {
		return
	}
	parts := s.partsOf(a.key, one)
	s.absorb(a.key, &h, one, one)
	keepsBucket := false
	for _, part := range parts {
		if part.start <= one.id && one.id < part.end {
			part.id, keepsBucket = one.id, true
		} else {
			s.buckets.Move(a.key, s.bucket(part.id), s.piece(bucketPiece, one.id), part.start, part.end)
		}
		s.place(a.key, &h, part)
		s.schedule(a, part)
	}
	if !keepsBucket {
		s.buckets.Delete(a.key, s.bucket(one.id))
	}
	if !h.open {
		s.promote(a.key, &h)
	}
	// The event's revision is likely to bring the start back before this is due.
	if s.revises && (len(parts) == 0 || parts[0].start != one.start) {
		s.gather(one.start, a.key, s.tagOf(checkTag, one.start), nil)
	}
}

// partsOf returns the sessions that the events in one's bucket make, the last of them last.
func (s *sessions) partsOf(key []byte, one session) (parts []session) {
	if !s.buckets.Logged(key, s.bucket(one.id)) {
		one.tally = tally{events: one.events - 1}
		return append(parts, one)
	}
	for at := range s.buckets.Times(key, s.bucket(one.id)) {
		if len(parts) == 0 || at >= parts[len(parts)-1].end {
			parts = append(parts, session{span: span{start: at}, id: at})
		}
		last := &parts[len(parts)-1]
		last.end = at.Add(s.gap)
		last.events++
	}
	return parts
}

// promote gives a key that has lost its latest session another, if it has any.
func (s *sessions) promote(key []byte, h *history) {
	var last session
	for one, ok := s.firstAfter(key, h, event.MinTime); ok; one, ok = s.firstAfter(key, h, one.end) {
		last = one
	}
	if last.events == 0 {
		s.space.Delete(key, s.piece(headPiece))
		return
	}
	s.space.Delete(key, s.piece(olderPiece, last.end))
	s.place(key, h, last)
}
