package window

import (
	"math"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/keyclock"
)

// sliding cuts time into panes wherever a window starts or ends, and adds each
// event to one pane. A chain of timers goes through the windows that have any
// events: one timer to close the next, and with allow_late one for the next end.
// A pane stays until the horizon has passed the last window over it.
type sliding struct {
	*instance
	grid  grid
	panes *aggregate.Panes
	// Each sort of result moves a sweep of its own over the panes.
	endSweep, earlySweep int

	// Most events are in the pane of the one before.
	recent      span
	first, last span // of the windows over it

	inlinePanes []byte // of the window that is closing
}

const closeSweep = 0

// chains is a key's head: the start of the window that each chain is at, or MaxTime.
type chains struct{ closing, ending event.Time }

func newSliding(in *instance) *sliding {
	s := &sliding{instance: in, grid: newGrid(in.settings.Slide.Size, in.settings.Slide.Every, in.settings.Offset, in.zone)}
	if in.allowLate > 0 {
		s.endSweep = closeSweep + 1
	}
	if in.marksFinal() {
		s.earlySweep = s.endSweep + 1
	}
	windowPanes := int(min(s.grid.size/s.grid.every, math.MaxInt16))
	if s.grid.size%s.grid.every != 0 {
		windowPanes = 2*windowPanes + 1
	}
	s.panes = aggregate.NewPanes(in.buckets, in.names.scheme[:], s.earlySweep+1, windowPanes)
	in.inlines = in.inlines && s.panes.Direct()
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

func (s *sliding) add(a *arrival) verdict {
	verdict := s.locate(a)
	switch {
	case verdict == tooLate:
	case s.takesInline(a):
		s.addInline(a)
	default:
		s.panes.Add(a.key, s.recent.start, a.Entry)
		s.schedule(a)
	}
	return verdict
}

func (s *sliding) retract(a *arrival) {
	if s.locate(a) == tooLate || !s.panes.Retract(a.key, s.recent.start, a.Entry) {
		return
	}
	s.schedule(a)
	if s.revises { // the chain passes over windows that are left empty
		s.gatherRun(a.key, s.first, s.last.start, s.labelOf(a.event))
	}
}

// locate finds an event's pane and windows. Where results are revised, an event counts
// in all of them or in none, so that no result lacks it unless that has been told.
func (s *sliding) locate(a *arrival) verdict {
	if !s.recent.contains(a.At) {
		s.recent, s.first, s.last = s.paneOf(a.At), s.grid.firstAfter(a.At), s.grid.window(s.grid.cell(a.At).start)
	}
	if s.revises {
		return s.judge(a, s.first)
	}
	return s.judge(a, s.last)
}

// schedule sees to it that the windows over the recent pane are emitted.
func (s *sliding) schedule(a *arrival) {
	c := s.load(a.key)
	was := c
	if s.revises {
		s.scheduleWithRevisions(a, &c)
	} else {
		s.scheduleWithCorrections(a, &c)
	}
	if c != was {
		s.save(a.key, c)
	}
}

func (s *sliding) scheduleWithRevisions(a *arrival, c *chains) {
	if s.last.end > a.closed {
		s.rewind(a, &c.closing, s.firstAfter(a.closed), closeTag)
	}
	if s.first.end <= a.closed {
		s.gatherRun(a.key, s.first, min(s.last.start, s.grid.lastEnded(a.closed).start), s.labelOf(a.event))
	}
}

func (s *sliding) scheduleWithCorrections(a *arrival, c *chains) {
	unclosed := s.firstAfter(a.watermark.Add(-s.allowLate))
	s.rewind(a, &c.closing, unclosed, closeTag)
	if s.allowLate == 0 {
		return
	}
	if s.last.end > a.watermark {
		s.rewind(a, &c.ending, s.firstAfter(a.watermark), endTag)
	}
	if unclosed.end <= a.watermark {
		s.clock.Set(unclosed.end, a.key, s.tagOf(correctTag, unclosed.start, min(s.last.end, a.watermark)), s.labelOf(a.event))
	}
}

// gatherRun gathers the revisions of the windows from first to the one with a start. It
// makes one entry, which moves along as they are emitted, and joins those that it meets.
func (s *sliding) gatherRun(key []byte, first span, lastStart event.Time, l label) {
	tag := s.tagOf(reviseTag, first.start)
	if other, found := s.revisions.Get(first.end, key, tag); found {
		var otherStart event.Time
		cutRow(other, &otherStart)
		lastStart = max(lastStart, otherStart)
	}
	s.stored = append(appendRow(s.stored[:0], lastStart), l...)
	s.gather(first.end, key, tag, s.stored)
}

func (s *sliding) revise(revision state.Timer) {
	key := revision.Key
	w := s.grid.window(timeIn(revision.Tag, 0))
	var lastStart event.Time
	l := cutRow(revision.Payload, &lastStart)
	chainComes := w.start >= s.load(key).closing && s.hasEvents(key, w)
	if !chainComes {
		// The result is archived even behind the horizon, so that panes go in order.
		r, _ := s.lastResult(key, w)
		s.report(key, &r, w, l)
		s.putInArchive(key, &r)
	}
	if next := s.grid.next(w); next.start <= lastStart {
		s.gatherRun(key, next, lastStart, l)
	}
}

func (s *sliding) hasEvents(key []byte, w span) bool {
	return !s.retractable || s.hasPanes(key, w) // one that cannot lose events would not have been looked at
}

func (s *sliding) hasPanes(key []byte, w span) bool {
	pane, ok := s.panes.First(key, w.start)
	return ok && pane < w.end
}

// report emits a window's final result, given its last, and updates that.
func (s *sliding) report(key []byte, r *result, w span, l label) {
	inline := r.partial
	if len(inline) > 0 || s.hasEvents(key, w) {
		s.publish(r, w, l, s.sweepTo(key, w, closeSweep, inline))
	} else {
		s.withdraw(r)
	}
	r.span = w
	r.partial = inline
}

// close emits a window that the chain has come to, given its last result and whether the
// archive has that. It returns the start of the window that the chain goes on to.
func (s *sliding) close(due *keyclock.Due, r *result, archived bool, w span) event.Time {
	next := s.grid.next(w)
	s.report(due.Key, r, w, due.Payload)
	if !archived && !s.keeps(w) {
		pane, ok := s.panes.Discard(due.Key, w.start, next.start)
		return s.goOn(due, next, pane, ok)
	}
	s.putInArchive(due.Key, r)
	pane, ok := s.panes.First(due.Key, next.start)
	return s.goOn(due, next, pane, ok)
}

func (s *sliding) expire(key []byte, start, end event.Time) {
	w := span{start, end}
	s.expireArchived(key, w)
	s.panes.Discard(key, start, s.grid.next(w).start)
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
	s.clock.Set(s.dueAt(w, tag), a.key, s.tagOf(tag, w.start), s.labelOf(a.event))
}

func (s *sliding) dueAt(w span, tag byte) event.Time {
	if tag == closeTag {
		return s.closesAt(w)
	}
	return w.end
}

func (s *sliding) fire(due *keyclock.Due) {
	if due.Tag[0] == inlineTag {
		s.closeInline(due)
		return
	}
	c := s.load(due.Key)
	w := s.grid.window(timeIn(due.Tag, 0))
	next := s.grid.next(w)
	stays := s.closesAt(w) > due.Watermark
	switch tag := due.Tag[0]; {
	case tag == closeTag && w.start == c.closing:
		r, archived := s.lastResult(due.Key, w)
		c.closing = s.close(due, &r, archived, w)
	case tag == endTag && w.start == c.ending:
		if stays {
			s.emitEarly(due.Key, w, due.Payload, s.endSweep)
		}
		pane, ok := s.panes.First(due.Key, next.start)
		c.ending = s.goOn(due, next, pane, ok)
	case tag == correctTag && w.start >= c.closing:
		if stays {
			s.emitEarly(due.Key, w, due.Payload, s.earlySweep)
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

// sweepTo returns the aggregates of a window's panes and of its inline events. They are valid until the next.
func (s *sliding) sweepTo(key []byte, w span, sweep int, inline []byte) []byte {
	s.members = s.panes.AppendMembers(append(s.members[:0], '{'), key, sweep, w.start, w.end, inline)
	return s.members[1:]
}

func (s *sliding) emitEarly(key []byte, w span, l label, sweep int) {
	if s.hasEvents(key, w) {
		s.previewArchived(key, w, l, s.sweepTo(key, w, sweep, nil))
	}
}

func (s *sliding) preview(key []byte, l label, changed span, watermark event.Time) (event.Time, bool) {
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
		s.emitEarly(key, w, l, s.earlySweep)
	}
	return w.end, ok
}

func (s *sliding) describePanes(dst, key []byte) []byte {
	for pane, ok := s.panes.First(key, event.MinTime); ok; pane, ok = s.panes.First(key, pane+1) {
		dst = s.describeWindow(dst, s.paneOf(pane), s.panes.AppendPane([]byte{'{'}, key, pane, s.paneOf(pane).end)[1:], false)
	}
	return s.describeInline(dst, key)
}
