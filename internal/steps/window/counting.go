package window

import (
	"encoding/binary"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// tick is how long after its latest event a count window is said to end.
const tick = time.Millisecond

// counting has one window open for a key: a head, a bucket, and a timer for the
// end of input, which closes it however few its events.
type counting struct{ *instance }

// batch is the head of a count window.
type batch struct {
	span
	events uint64
	fields []byte
}

func (c *counting) load(key []byte) (b batch, ok bool) {
	stored := c.space.Get(key, c.piece(headPiece))
	b.events, b.fields = wire.CutUvarint(cutRow(stored, &b.start, &b.end))
	return b, stored != nil
}

func (c *counting) add(a *arrival) bool {
	b, open := c.load(a.key)
	if open && a.Expired {
		c.close(a.key, b)
		open = false
	}
	if !open {
		b = batch{span: span{event.MaxTime, event.MinTime}, fields: c.fieldsOf(a.event)}
		c.clock.Set(event.MaxTime, a.key, c.tagOf(closeTag), nil)
	}
	b.start, b.end = min(b.start, a.Time), max(b.end, a.Time.Add(tick))
	c.buckets.Add(a.key, c.bucket(0), a.Time, a.operands)
	b.events++
	if b.events >= uint64(c.settings.Count) {
		c.close(a.key, b)
		return true
	}
	c.stored = append(binary.AppendUvarint(appendRow(c.stored[:0], b.start, b.end), b.events), b.fields...)
	c.space.Set(a.key, c.piece(headPiece), c.stored)
	return true
}

func (c *counting) close(key []byte, b batch) {
	c.report(key, b, true)
	c.buckets.Delete(key, c.bucket(0))
	c.space.Delete(key, c.piece(headPiece))
	c.clock.Delete(event.MaxTime, key, c.tagOf(closeTag))
}

// report gives the result the time of the latest event, since the tick after it
// may reach into another window of a later step.
func (c *counting) report(key []byte, b batch, final bool) {
	c.emit(c.buckets.AppendMembers(c.begin(b.fields, b.span), key, c.bucket(0)), b.end.Add(-tick), final)
}

// fire is also called when a key's ttl is over.
func (c *counting) fire(due *keyclock.Due) {
	if b, open := c.load(due.Key); open {
		c.close(due.Key, b)
	}
}

func (c *counting) preview(key, _ []byte, _ span, _ event.Time) (event.Time, bool) {
	b, open := c.load(key)
	if open {
		c.report(key, b, false)
	}
	return event.MaxTime, open
}

func (c *counting) describe(dst, key []byte) []byte {
	if b, open := c.load(key); open {
		return c.describeBucket(dst, key, c.bucket(0), b.span)
	}
	return dst
}
