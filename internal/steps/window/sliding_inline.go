package window

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// A sliding window of few panes has up to two inline timers. Events go into the *fresh* one
// of the first window over their pane. A window that closes hands the panes that the next one
// shares to that one's *carried* timer. The tag ends in the window's start and one of these
// two bytes. The payload is a field with the label and then, for each pane, its start(8) and
// a field with its partial.
//
// A result in the archive has the partial of all its inline events. Its other events are in
// the key's panes, so the result is always the two together.
const (
	carriedPanes = 0
	freshPanes   = 1
)

func (s *sliding) panesTag(w span, which byte) []byte {
	s.tag = append(s.inlineTagOf(w.start), which)
	return s.tag
}

func cutPane(panes []byte) (start event.Time, partial, rest []byte) {
	if len(panes) < timeBytes {
		return event.NoTime, nil, nil
	}
	partial, rest = wire.CutField(panes[timeBytes:])
	return wire.ReadFixed[event.Time](panes), partial, rest
}

func appendPane(dst []byte, start event.Time, partial []byte) []byte {
	return wire.AppendField(wire.AppendFixed(dst, start), partial)
}

// takesInline reports that none of an event's windows has closed, and that no earlier event of its pane is in a bucket.
func (s *sliding) takesInline(a *arrival) bool {
	allOpen := s.first.end > s.ctx.Watermark && s.judge(a, s.first) != tooLate
	return s.inlines && allOpen && !s.panes.Has(a.key, s.recent.start)
}

func (s *sliding) addInline(a *arrival) {
	tag := s.panesTag(s.first, freshPanes)
	stored, _ := s.clock.Get(s.first.end, a.key, tag)
	l, panes := wire.CutField(stored)
	if stored == nil {
		l = s.labelOf(a.event)
	}
	s.stored = wire.AppendField(s.stored[:0], l)
	var own []byte
	for len(panes) > 0 {
		start, partial, rest := cutPane(panes)
		if start == s.recent.start {
			own = partial
		} else {
			s.stored = appendPane(s.stored, start, partial)
		}
		panes = rest
	}
	s.stored = appendPane(s.stored, s.recent.start, s.buckets.Extend(own, a.At, a.Operands))
	s.clock.Set(s.first.end, a.key, tag, s.stored)
}

func (s *sliding) closeInline(due *keyclock.Due) {
	key := due.Key
	w := s.grid.window(timeIn(due.Tag[schemeBytes:], 0))
	l, panes := wire.CutField(due.Payload)
	s.inlinePanes = append(s.inlinePanes[:0], panes...)
	if payload, ok := s.clock.TakeFirst(w.end, key, s.panesTag(w, freshPanes)); ok {
		_, fresh := wire.CutField(payload)
		s.inlinePanes = append(s.inlinePanes, fresh...)
	}
	s.carry(key, s.grid.next(w), l)

	s.partial = s.partial[:0]
	for panes := s.inlinePanes; len(panes) > 0; {
		var partial []byte
		_, partial, panes = cutPane(panes)
		s.partial = append(s.partial[:0], s.buckets.Combine(s.partial, partial)...)
	}
	s.publishInline(due, w, l)
}

// carry hands on those of inlinePanes that are in the next window too.
func (s *sliding) carry(key []byte, next span, l label) {
	s.stored = wire.AppendField(s.stored[:0], l)
	empty := len(s.stored)
	for panes := s.inlinePanes; len(panes) > 0; {
		start, partial, rest := cutPane(panes)
		if start >= next.start {
			s.stored = appendPane(s.stored, start, partial)
		}
		panes = rest
	}
	if len(s.stored) == empty {
		return
	}
	tag := s.panesTag(next, carriedPanes)
	// A run that was stopped at the end of its input may have got further already.
	if payload, ok := s.clock.Get(next.end, key, tag); ok {
		_, earlier := wire.CutField(payload)
		s.stored = append(s.stored, earlier...)
	}
	s.clock.Set(next.end, key, tag, s.stored)
}

// publishInline emits a window whose inline events are in partial. If the key's chain has come to it too, that goes on.
func (s *sliding) publishInline(due *keyclock.Due, w span, l label) {
	key := due.Key
	c := s.load(key)
	r, found := s.lastResult(key, w)
	if !found && c.closing != w.start && !s.awaitsRevision(key, w) {
		s.publishFirst(key, w, l, s.partial)
		return
	}
	s.partial = append(s.partial[:0], s.buckets.Combine(r.partial, s.partial)...)
	r.partial = s.partial
	if c.closing != w.start {
		s.report(key, &r, w, l)
		s.putInArchive(key, &r)
		return
	}
	chain := keyclock.Due{Timer: due.Timer}
	chain.Tag = []byte{closeTag}
	chain.Payload = l
	s.clock.Delete(s.closesAt(w), key, s.tagOf(closeTag, w.start))
	c.closing = s.close(&chain, &r, found, w)
	s.save(key, c)
}

// awaitsRevision reports whether a window has panes that late events of an earlier run have filled.
func (s *sliding) awaitsRevision(key []byte, w span) bool {
	return s.revisions.Next() <= w.end && s.hasPanes(key, w)
}

// describeInline appends the panes that have not closed.
func (s *sliding) describeInline(dst, key []byte) []byte {
	for end := range s.timesOf(s.clock.NextFrom) {
		for _, which := range []byte{carriedPanes, freshPanes} {
			stored, _ := s.clock.Get(end, key, s.panesTag(s.grid.firstAfter(end-1), which))
			for _, panes := wire.CutField(stored); len(panes) > 0; {
				start, partial, rest := cutPane(panes)
				dst = s.describeWindow(dst, s.paneOf(start), s.membersIn(partial, s.paneOf(start)), false)
				panes = rest
			}
		}
	}
	return dst
}

// describe appends the closed windows that had inline events, since no pane shows those.
func (s *sliding) describe(dst, key []byte) []byte {
	for end := range s.timesOf(s.archive.NextFrom) {
		if r, _ := s.lastResult(key, s.grid.firstAfter(end-1)); r.status == counted && len(r.partial) > 0 {
			dst = s.describeWindow(dst, r.span, r.members, true)
		}
	}
	return dst
}

func (s *sliding) warm(key []byte, at event.Time) {
	if !s.inlines {
		s.instance.warm(key, at)
	} else if s.recent.contains(at) {
		s.clock.Warm(s.first.end, key, s.panesTag(s.first, freshPanes))
	}
}
