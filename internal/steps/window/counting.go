package window

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
)

const (
	// tick is how long after its latest event a count window is said to end.
	tick = time.Millisecond
	// openID names the bucket and the result of a key's open window.
	openID event.Time = 0
)

// counting has one window open for a key: a head, a bucket, and timers for the end of
// input and the ttl. Those emit it however few its events, but it stays open: only the
// key's own next event, or the horizon, can tell that the ttl has really passed.
//
// A full window is kept only if its events can be retracted. Its ID is then the first
// that is free from its end on.
type counting struct{ *instance }

// batch is the head of a count window.
type batch struct {
	span
	tally
	label label
}

func (c *counting) load(key []byte) (b batch, ok bool) {
	stored := c.space.Get(key, c.piece(headPiece))
	b.tally, b.label = cutTally(cutRow(stored, &b.start, &b.end))
	return b, stored != nil
}

func (c *counting) save(key []byte, b batch) {
	c.stored = append(b.appendTally(appendRow(c.stored[:0], b.start, b.end)), b.label...)
	c.space.Set(key, c.piece(headPiece), c.stored)
}

// lapsesAt returns when the ttl after a window's latest event is over.
func (c *counting) lapsesAt(w span) event.Time {
	if c.settings.TTL == 0 {
		return event.MaxTime
	}
	return w.end.Add(-tick).Add(c.settings.TTL)
}

func (c *counting) add(a *arrival) verdict {
	if c.retractable && c.fillVacancy(a) {
		return onTime
	}
	b, open := c.load(a.key)
	if open && c.lapsesAt(b.span) <= a.At && a.At <= c.ctx.Now {
		c.close(a.key, b)
		open = false
	}
	if !open {
		b = batch{label: c.labelOf(a.event)}
	}
	if b.events == 0 {
		b.span = span{event.MaxTime, event.MinTime}
	}
	b.start, b.end = min(b.start, a.At), max(b.end, a.At.Add(tick))
	c.buckets.Add(a.key, c.bucket(openID), a.Entry)
	b.events++
	if b.events >= uint64(c.settings.Count) {
		c.close(a.key, b)
		return onTime
	}
	if !open || b.emitted {
		c.arm(a.key, &b)
	}
	c.save(a.key, b)
	return onTime
}

// arm sets the timers of a window that is owed a result.
func (c *counting) arm(key []byte, b *batch) {
	b.emitted = false
	c.clock.Set(event.MaxTime, key, c.tagOf(closeTag), nil)
	if c.settings.TTL > 0 {
		c.clock.Set(min(b.end.Add(-tick), c.ctx.Now).Add(c.settings.TTL), key, c.tagOf(closeTag), nil)
	}
}

// report emits a window as it stands.
func (c *counting) report(key []byte, id event.Time, r *result, w span, l label) {
	if name := c.bucket(id); c.buckets.Emptied(key, name) {
		c.withdraw(r)
	} else {
		c.publish(r, w, l, c.membersOf(key, name, w))
	}
}

// close ends the open window for good.
func (c *counting) close(key []byte, b batch) {
	r, found := c.recall(key, openID)
	c.report(key, openID, &r, b.span, b.label)
	if c.retractable && r.status == counted && c.keeps(r.span) {
		c.keep(key, &r)
	}
	c.drop(key, found)
}

func (c *counting) drop(key []byte, hasResult bool) {
	c.buckets.Delete(key, c.bucket(openID))
	c.space.Delete(key, c.piece(headPiece))
	c.clock.Delete(event.MaxTime, key, c.tagOf(closeTag))
	if hasResult {
		c.space.Delete(key, c.piece(resultPiece, openID))
	}
}

// keep gives the open window an ID of its own.
func (c *counting) keep(key []byte, r *result) {
	id := r.end
	for id == openID || c.space.Get(key, c.piece(resultPiece, id)) != nil {
		id++
	}
	c.remember(key, id, r)
	c.buckets.Merge(key, c.bucket(id), c.piece(bucketPiece, openID))
	c.clock.SetCleanup(r.end, key, c.tagOf(expireTag, id))
}

// fire emits what is left over. It is also called when the key's ttl is over.
func (c *counting) fire(due *keyclock.Due) {
	b, open := c.load(due.Key)
	lapse := c.lapsesAt(b.span)
	switch {
	case !open || b.emitted:
	case lapse > due.At && !due.Expired:
		c.clock.Set(lapse, due.Key, due.Tag, nil)
	case !c.revises || c.ctx.Horizon == event.MaxTime:
		c.close(due.Key, b)
	default:
		r, _ := c.recall(due.Key, openID)
		c.report(due.Key, openID, &r, b.span, b.label)
		c.remember(due.Key, openID, &r)
		b.emitted = true
		c.save(due.Key, b)
		c.clock.Delete(event.MaxTime, due.Key, c.tagOf(closeTag))
		if lapse != event.MaxTime {
			c.clock.SetCleanup(lapse, due.Key, c.tagOf(expireTag, openID))
		}
	}
}

func (c *counting) expire(key []byte, id, at event.Time) {
	if id != openID {
		c.discard(key, c.bucket(id), nil)
		c.space.Delete(key, c.piece(resultPiece, id))
		c.space.Delete(key, c.piece(vacancyPiece))
		return
	}
	if b, open := c.load(key); open && b.emitted && c.lapsesAt(b.span) <= at {
		c.drop(key, true)
	}
}

// retract leaves a vacancy, so that an event's revision takes its place and the windows
// after it stay as they are.
func (c *counting) retract(a *arrival) {
	b, open := c.load(a.key)
	if open && c.buckets.Retract(a.key, c.bucket(openID), a.Entry) {
		b.events--
		b.span = c.boundsOf(a.key, openID, b.span)
		if b.emitted {
			c.arm(a.key, &b)
		}
		c.save(a.key, b)
		c.space.Delete(a.key, c.piece(vacancyPiece))
		return
	}
	for from := a.At + 1; ; {
		id, _, ok := c.firstPiece(a.key, resultPiece, from)
		if !ok {
			return
		}
		if id != openID && c.buckets.Retract(a.key, c.bucket(id), a.Entry) {
			c.stored = append(appendRow(c.stored[:0], a.At, id), a.Source...)
			c.space.Set(a.key, c.piece(vacancyPiece), c.stored)
			c.gather(a.At+1, a.key, c.tagOf(reviseTag, id), nil)
			return
		}
		from = id + 1
	}
}

// fillVacancy reports whether an event has taken the place of the one last retracted.
func (c *counting) fillVacancy(a *arrival) bool {
	stored := c.space.Get(a.key, c.piece(vacancyPiece))
	if stored == nil {
		return false
	}
	var at, id event.Time
	source := cutRow(stored, &at, &id)
	fits := at == a.At && string(source) == string(a.Source)
	c.space.Delete(a.key, c.piece(vacancyPiece))
	if fits {
		c.buckets.Add(a.key, c.bucket(id), a.Entry)
		c.gather(a.At+1, a.key, c.tagOf(reviseTag, id), nil)
	}
	return fits
}

// boundsOf returns the bounds that a window's log gives it, or else those that it had.
func (c *counting) boundsOf(key []byte, id event.Time, had span) span {
	name := c.bucket(id)
	if !c.buckets.Logged(key, name) || c.buckets.Emptied(key, name) {
		return had
	}
	w := span{event.MaxTime, event.MinTime}
	for at := range c.buckets.Times(key, name) {
		w = span{min(w.start, at), at.Add(tick)}
	}
	return w
}

func (c *counting) revise(revision state.Timer) {
	key, id := revision.Key, timeIn(revision.Tag, 0)
	r, found := c.recall(key, id)
	if found {
		c.report(key, id, &r, c.boundsOf(key, id, r.span), r.label)
		c.remember(key, id, &r)
	}
}

func (c *counting) preview(key []byte, _ label, _ span, _ event.Time) (event.Time, bool) {
	b, open := c.load(key)
	if !open || b.emitted || b.events == 0 {
		return 0, false
	}
	r, _ := c.recall(key, openID)
	c.publishEarly(&r, b.span, b.label, c.membersOf(key, c.bucket(openID), b.span))
	if c.revises {
		c.remember(key, openID, &r)
	}
	return event.MaxTime, true
}

func (c *counting) describe(dst, key []byte) []byte {
	if b, open := c.load(key); open && b.events > 0 {
		return c.describeWindow(dst, b.span, c.membersOf(key, c.bucket(openID), b.span), b.emitted)
	}
	return dst
}
