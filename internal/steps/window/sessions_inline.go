package window

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// A key's latest session is inline for as long as its events are on time and touch no
// other. The head then also has its label and its partial, which stand for its bucket and, once
// it has been emitted, for its result. Until then its timer is at its end, and holds a copy of the head.
//
// Whatever else happens to the key first takes the session out of the head; see load.

// addInline reports false if it has done nothing, since the event needs more than the head.
func (s *sessions) addInline(a *arrival) (_ verdict, added bool) {
	h := s.read(a.key)
	merged := session{span: span{a.At, a.At.Add(s.gap)}, id: a.At, tally: tally{events: 1}}
	before := h.latest
	var touched []session
	switch {
	case a.At < h.olderEnd || merged.end <= a.closed:
		return 0, false
	case !h.open || a.At >= before.end:
	case !h.isInline() || before.emitted || merged.end <= before.start:
		return 0, false
	default:
		touched = []session{before}
		merged = session{span: span{min(before.start, a.At), max(before.end, merged.end)}, id: before.id, tally: tally{events: before.events + 1}}
	}
	verdict := s.judgeMerge(a, merged.span, touched)
	if verdict == tooLate {
		return tooLate, true
	}
	if touched == nil {
		s.retireLatest(a.key, &h)
		h.label = s.labelOf(a.event)
	} else if before.end != merged.end {
		s.clock.Cancel(before.end, a.key, s.inlineTagOf())
	}
	h.latest = merged
	h.partial = s.buckets.Extend(h.partial, a.At, a.Operands)
	s.save(a.key, &h)
	s.clock.Set(merged.end, a.key, s.inlineTagOf(), s.stored)
	return verdict, true
}

// retireLatest makes room in the head for a later session.
func (s *sessions) retireLatest(key []byte, h *history) {
	if !h.open {
		return
	}
	s.unpack(key, h)
	s.saveOlder(key, h.latest)
	h.olderEnd = h.latest.end
}

// unpack gives an inline session the pieces and the timer that others have. The caller saves the head.
func (s *sessions) unpack(key []byte, h *history) {
	if !h.isInline() {
		return
	}
	one := h.latest
	s.buckets.AddPartial(key, s.bucket(one.id), h.partial)
	if one.emitted {
		s.remember(key, one.start, &result{span: one.span, status: counted, finals: 1, label: h.label, members: s.membersIn(h.partial, one.span)})
	} else {
		s.clock.Cancel(one.end, key, s.inlineTagOf())
		s.clock.Set(one.end, key, s.tagOf(closeTag, one.id), h.label)
	}
	h.label, h.partial = nil, nil
}

func (s *sessions) closeInline(due *keyclock.Due) {
	h := cutHistory(due.Payload)
	one := h.latest
	s.publish(new(result), one.span, h.label, s.membersIn(h.partial, one.span))
	if !s.keeps(one.span) {
		s.space.Delete(due.Key, s.piece(headPiece))
		return
	}
	h.latest.emitted = true
	s.save(due.Key, &h)
	s.clock.SetCleanup(one.end, due.Key, s.tagOf(expireTag, one.start))
}

func (h *history) isInline() bool { return len(h.partial) > 0 }

// appendHistory appends a head: the latest session and then, as far as there are any,
// olderEnd, a field with the label, and the partial.
func appendHistory(dst []byte, h *history) []byte {
	dst = appendSession(dst, h.latest)
	if h.olderEnd != event.NoTime || h.isInline() {
		dst = appendRow(dst, h.olderEnd)
	}
	if h.isInline() {
		dst = append(wire.AppendField(dst, h.label), h.partial...)
	}
	return dst
}

func cutHistory(stored []byte) (h history) {
	h.latest, stored, h.open = cutSession(stored)
	h.olderEnd = event.NoTime
	if len(stored) > 0 {
		h.label, h.partial = wire.CutField(cutRow(stored, &h.olderEnd))
	}
	return h
}
