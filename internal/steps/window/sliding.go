package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/keyclock"
)

// sliding cuts time into panes wherever a window starts or ends, and adds each
// event to one pane. A chain of timers goes through the windows that have any
// events: one timer to close the next, and with allow_late one for the next end.
type sliding struct {
	*instance
	grid  grid
	panes *aggregate.Panes
	// Each sort of result moves a sweep of its own over the panes.
	endSweep, revisionSweep int

	// Most events are in the pane of the one before.
	recent      span
	first, last span // of the windows over it
}

const closeSweep = 0

// chains is a key's head: the start of the window that each chain is at, or MaxTime.
type chains struct{ closing, ending event.Time }

func newSliding(in *instance) *sliding {
	s := &sliding{instance: in, grid: newGrid(in.settings.Slide.Size, in.settings.Slide.Every, in.zone)}
	if in.allowLate > 0 {
		s.endSweep = closeSweep + 1
	}
	if in.marksFinal() {
		s.revisionSweep = s.endSweep + 1
	}
	s.panes = aggregate.NewPanes(in.aggregates, in.space, in.names.scheme[:], s.revisionSweep+1)
	return s
}

func (s *sliding) paneOf(at event.Time) span {
	starts := s.grid.cell(at)
	ends := s.grid.lastEnded(at)
	return span{max(starts.start, s.grid.window(ends.start).end), min(starts.end, s.grid.window(ends.end).end)}
}

func (s *sliding) load(key []byte) chains {
	c := chains{event.MaxTime, event.MaxTime}
	if stored := s.space.Get(key, s.piece(headPiece)); stored != nil {
		cutRow(stored, &c.closing, &c.ending)
	}
	return c
}

func (s *sliding) save(key []byte, c chains) {
	if c.closing == event.MaxTime {
		s.space.Delete(key, s.piece(headPiece))
		return
	}
	s.stored = appendRow(s.stored[:0], c.closing, c.ending)
	s.space.Set(key, s.piece(headPiece), s.stored)
}

func (s *sliding) add(a *arrival) bool {
	if a.Time < s.recent.start || a.Time >= s.recent.end {
		s.recent, s.first, s.last = s.paneOf(a.Time), s.grid.firstAfter(a.Time), s.grid.window(s.grid.cell(a.Time).start)
	}
	if s.closesAt(s.last) <= a.Watermark {
		return false
	}
	s.panes.Add(a.key, s.recent.start, a.Time, a.operands)
	c := s.load(a.key)
	was := c
	unclosed := s.firstAfter(a.Watermark.Add(-s.allowLate))
	s.rewind(a, &c.closing, unclosed, closeTag)
	if s.allowLate > 0 {
		if s.last.end > a.Watermark {
			s.rewind(a, &c.ending, s.firstAfter(a.Watermark), endTag)
		}
		if unclosed.end <= a.Watermark {
			s.clock.Set(unclosed.end, a.key, s.tagOf(correctTag, unclosed.start, min(s.last.end, a.Watermark)), s.fieldsOf(a.event))
		}
	}
	if c != was {
		s.save(a.key, c)
	}
	return true
}

// firstAfter returns the first window over the recent pane that ends after a time.
func (s *sliding) firstAfter(at event.Time) span {
	if s.first.end > at {
		return s.first
	}
	return s.grid.firstAfter(at)
}

// rewind makes sure that a chain comes to a window.
func (s *sliding) rewind(a *arrival, chain *event.Time, w span, tag byte) {
	if w.start >= *chain {
		return
	}
	if *chain != event.MaxTime {
		s.clock.Delete(s.dueAt(s.grid.window(*chain), tag), a.key, s.tagOf(tag, *chain))
	}
	*chain = w.start
	s.clock.Set(s.dueAt(w, tag), a.key, s.tagOf(tag, w.start), s.fieldsOf(a.event))
}

func (s *sliding) dueAt(w span, tag byte) event.Time {
	if tag == closeTag {
		return s.closesAt(w)
	}
	return w.end
}

func (s *sliding) fire(due *keyclock.Due) {
	c := s.load(due.Key)
	w := s.grid.window(timeIn(due.Tag, 0))
	next := s.grid.next(w)
	stays := s.closesAt(w) > due.Watermark
	switch tag := due.Tag[0]; {
	case tag == closeTag && w.start == c.closing:
		s.report(due.Key, due.Payload, w, closeSweep)
		pane, ok := s.panes.Discard(due.Key, w.start, next.start)
		c.closing = s.goOn(due, next, pane, ok)
	case tag == endTag && w.start == c.ending:
		if stays {
			s.report(due.Key, due.Payload, w, s.endSweep)
		}
		pane, ok := s.panes.First(due.Key, next.start)
		c.ending = s.goOn(due, next, pane, ok)
	case tag == correctTag && w.start >= c.closing:
		if stays {
			s.report(due.Key, due.Payload, w, s.revisionSweep)
		}
		if until := timeIn(due.Tag, 1); next.end <= until {
			s.clock.Set(next.end, due.Key, s.tagOf(correctTag, next.start, until), due.Payload)
		}
	}
	s.save(due.Key, c)
}

// goOn sets a chain's timer for the first window from next on that has a pane,
// given the first such pane, and returns that window's start.
func (s *sliding) goOn(due *keyclock.Due, next span, pane event.Time, ok bool) event.Time {
	if !ok {
		return event.MaxTime
	}
	if pane >= next.end {
		next = s.grid.firstAfter(pane)
	}
	s.clock.Set(s.dueAt(next, due.Tag[0]), due.Key, s.tagOf(due.Tag[0], next.start), due.Payload)
	return next.start
}

func (s *sliding) report(key, fields []byte, w span, sweep int) {
	s.emit(s.panes.AppendMembers(s.begin(fields, w), key, sweep, w.start, w.end), w.end-1, sweep == closeSweep)
}

func (s *sliding) preview(key, fields []byte, changed span, watermark event.Time) (event.Time, bool) {
	from := max(changed.start, watermark)
	closing := s.load(key).closing
	if from > s.latest || closing == event.MaxTime {
		return 0, false
	}
	w := s.grid.window(max(s.grid.firstAfter(from).start, closing))
	pane, ok := s.panes.First(key, w.start)
	if ok && pane >= w.end {
		w = s.grid.firstAfter(pane)
	}
	ok = ok && w.start < changed.end
	if ok {
		s.report(key, fields, w, s.revisionSweep)
	}
	return w.end, ok
}

func (s *sliding) describe(dst, key []byte) []byte {
	for pane, ok := s.panes.First(key, event.MinTime); ok; pane, ok = s.panes.First(key, pane+1) {
		dst = s.appendBounds(append(event.AppendComma(dst), '{'), s.paneOf(pane))
		dst = append(s.panes.AppendPane(dst, key, pane), '}')
	}
	return dst
}
