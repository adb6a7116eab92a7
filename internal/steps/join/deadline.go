package join

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/task/operator"
)

// maxMarks bounds passedMarks while a table's source is down.
const maxMarks = 1024

// moment returns the time on both clocks at which an event is parked. The task
// moves its watermark only after the event, so that move is counted in here.
func (w *waiter) moment(e *event.Event) waitqueue.Moment {
	moment := waitqueue.Moment{Wall: w.ctx.Now, Event: w.ctx.Watermark}
	if e.Time > w.ctx.Now {
		return moment
	}
	if lateness, known := w.lateness[e.Input]; known {
		moment.Event = max(moment.Event, operator.Behind(e.Time, lateness))
	}
	return moment
}

// expired reports whether the table has been heard from since the deadline of
// the event at p. Until then, its source may be down and have the row.
func (w *waiter) expired(p waitqueue.Position) bool {
	parked := w.misses.Read(p).Parked
	if !w.eventClock {
		return parked.Wall.Add(w.wait) <= w.current()
	}
	deadline := w.eventDeadline(parked)
	if deadline > w.ctx.Watermark {
		return false
	}
	w.passed.note(w.ctx.Watermark, w.ctx.Now)
	return deadline <= w.passed.confirm(w.current())
}

// overdue reports whether the watermark has reached the oldest event's deadline.
func (w *waiter) overdue() bool {
	p, ok := w.misses.Oldest()
	return ok && w.eventDeadline(w.misses.Read(p).Parked) <= w.ctx.Watermark
}

func (w *waiter) eventDeadline(parked waitqueue.Moment) event.Time {
	return max(parked.Event, event.MinTime).Add(w.wait)
}

// passedMarks remembers when, on the wall clock, watermarks were reached. It is
// not stored: to forget is only to wait for one more probe.
type passedMarks struct {
	marks     []waitqueue.Moment // both times rise
	confirmed event.Time
}

func (m *passedMarks) note(watermark, now event.Time) {
	switch last := len(m.marks) - 1; {
	case watermark <= m.confirmed, last >= 0 && watermark <= m.marks[last].Event:
	case last >= 0 && (now == m.marks[last].Wall || len(m.marks) == maxMarks):
		m.marks[last] = waitqueue.Moment{Wall: now, Event: watermark}
	default:
		m.marks = append(m.marks, waitqueue.Moment{Wall: now, Event: watermark})
	}
}

// confirm returns the greatest watermark that was reached by a wall time.
func (m *passedMarks) confirm(wall event.Time) event.Time {
	for len(m.marks) > 0 && m.marks[0].Wall <= wall {
		m.confirmed, m.marks = m.marks[0].Event, m.marks[1:]
	}
	return m.confirmed
}
