package join

import (
	"encoding/binary"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/waitqueue"
)

// Delayed events fall due out of their order of arrival, so each has a timer,
// whose tag is its position. With keep_order, a value's delayed events are in a
// line too, which also keeps the time at which the last of them is due.

// putOff parks an event if the table may still lack the version for its time,
// and reports whether it has done so.
func (w *waiter) putOff(e *event.Event) bool {
	if w.delay == 0 && w.delayed.Len() == 0 {
		return false
	}
	due := event.NoTime
	if _, err := w.findNeeds(e); err == nil && len(w.needs) > 0 && w.delay > 0 {
		due = min(e.Time, w.ctx.Now).Add(w.delay)
	}
	t := &w.ticket
	t.order = w.appendOrderLine(t.order[:0], delayLine, e)
	t.key = t.key[:0]
	if len(t.order) > 0 {
		due = max(due, w.lines.due(t.order))
	}
	if due <= w.current() {
		return false
	}
	p := w.delayed.Append(w.itemOf(e), nil)
	w.data = binary.BigEndian.AppendUint64(w.data[:0], uint64(p))
	w.timers.Set(due, nil, w.data, nil)
	if len(t.order) > 0 {
		w.lines.push(t.order, p)
		w.lines.setDue(t.order, due)
	}
	e.Fate = event.Dropped
	return true
}

// nextDelayed takes the timer of the next event whose delay is over.
func (w *waiter) nextDelayed() (waitqueue.Position, bool) {
	if w.delayed.Len() == 0 {
		return 0, false
	}
	until := w.current()
	if w.ctx.Final {
		until = event.MaxTime
	}
	timer, ok := w.timers.Pop(until)
	if !ok {
		return 0, false
	}
	return waitqueue.Position(binary.BigEndian.Uint64(timer.Tag)), true
}

// resume joins a delayed event, which may then wait for its row.
func (w *waiter) resume(p waitqueue.Position, out *event.Batch) error {
	e, err := w.fetch(w.delayed, p, out)
	if err != nil {
		return err
	}
	w.delayed.Remove(p)
	if order := w.ticket.order; len(order) > 0 && w.lines.remove(order, p).count == 0 {
		w.lines.setDue(order, event.NoTime)
	}
	if w.ctx.Final {
		w.joinOne(e, settleNow)
	} else {
		w.admit(e)
	}
	return fatalError(e)
}
