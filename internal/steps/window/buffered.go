package window

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
)

// maxBuffers bounds the windows that are buffered at once; events in no order may
// open any number.
const maxBuffers = 1 << 10

// buffered is tumbling windows that pre-aggregate their events in buffers, and write to
// the store only at a commit. A window that opens and closes between two commits
// is never stored, and a busy key is stored once. It serves where a window has
// no early result, closes at the shared watermark, and is made of summaries alone.
//
// Results are as if all had been stored at once: in order of time and then key,
// with a key's stored events counting before its buffered ones.
type buffered struct {
	*tumbling
	buffers []*buffer // by time
	added   uint

	// undone is a stack with a change for each event of the present unit of work.
	undone   []change
	partials []byte
	undo     func()
}

// change says what a row was before an event.
type change struct {
	buffer  *buffer
	place   uint32
	partial int // where it starts in partials
}

func newBuffered(direct *tumbling) *buffered {
	t := &buffered{tumbling: direct}
	t.undo = t.undoLast // made once, so that an event allocates nothing
	return t
}

// bufferFor returns nil if there is no room for another.
func (t *buffered) bufferFor(w span) *buffer {
	at, found := slices.BinarySearchFunc(t.buffers, w.start, func(b *buffer, start event.Time) int { return cmp.Compare(b.start, start) })
	if !found {
		if len(t.buffers) == maxBuffers {
			return nil
		}
		t.buffers = slices.Insert(t.buffers, at, newBuffer(w))
	}
	return t.buffers[at]
}

func (t *buffered) add(a *arrival) verdict {
	w := t.windowOf(a.At)
	if w.end <= max(a.watermark, t.ctx.Watermark, a.horizon) {
		return t.addLate(a, w)
	}
	return t.addToBuffer(a, w)
}

// addLate buffers an event that is late only in its own partition, so that it counts after those before it.
func (t *buffered) addLate(a *arrival, w span) verdict {
	switch {
	case !t.revises || t.judge(a, w) == tooLate:
		return tooLate
	case w.end <= t.ctx.Watermark:
		return t.tumbling.add(a)
	}
	t.addToBuffer(a, w)
	return late
}

func (t *buffered) addToBuffer(a *arrival, w span) verdict {
	b := t.bufferFor(w)
	if b == nil {
		return t.tumbling.add(a)
	}
	t.added++
	if t.added%warmed == 0 {
		b.warm(a.event.Next())
	}
	size := b.storedBytes()
	before := change{buffer: b, partial: len(t.partials)}
	if place, slot, hash := b.find(a.key); place == 0 {
		before.place = uint32(len(b.rows))
		b.add(slot, hash, a.key, t.labelOf(a.event), t.buckets.Extend(nil, a.At, a.Operands))
	} else {
		partial := b.row(place).partial
		before.place = place
		t.partials = append(t.partials, partial...)
		b.update(slot, t.buckets.Extend(partial, a.At, a.Operands))
	}
	t.ctx.Store.Expect(b.storedBytes() - size)
	t.undone = append(t.undone, before)
	t.ctx.Store.OnRollback(t.undo)
	return onTime
}

func (t *buffered) undoLast() {
	last := t.undone[len(t.undone)-1]
	_, slot, _ := last.buffer.find(last.buffer.key(last.place))
	last.buffer.update(slot, t.partials[last.partial:])
	t.undone = t.undone[:len(t.undone)-1]
	t.partials = t.partials[:last.partial]
}

// closeNext emits a buffered result, if one is due before every stored one.
func (t *buffered) closeNext() (worked bool) {
	t.undone, t.partials = t.undone[:0], t.partials[:0] // a new unit of work has begun
	if len(t.buffers) == 0 || t.buffers[0].end > t.ctx.Watermark {
		return false
	}
	b := t.buffers[0]
	b.close()
	if len(b.order) == 0 {
		t.buffers = slices.Delete(t.buffers, 0, 1)
		t.ctx.Store.Expect(-b.storedBytes())
		return true
	}
	r := b.first()
	stored := 1
	if timer, ok := t.clock.Peek(b.end); ok {
		stored = cmp.Or(cmp.Compare(timer.At, b.end), bytes.Compare(timer.Key, r.key))
	}
	switch {
	case stored < 0:
		return false
	case stored == 0 || t.hasPast(r.key, b.span):
		t.store(b, r)
	case len(r.partial) > 0:
		t.emitRow(b.span, r)
	}
	order := b.order
	b.order = order[1:]
	t.ctx.Store.OnRollback(func() { b.order = order })
	return true
}

// hasPast reports whether a window had events before its buffer, although it has no
// timer. That is so if it had closed in an earlier run.
func (t *buffered) hasPast(key []byte, w span) bool {
	if !t.revises {
		return false
	}
	_, archived := t.archive.Get(w.end, key, t.archiveTag(w))
	return archived || t.revisions.Next() <= w.end && t.buckets.Has(key, t.bucket(w.start))
}

// emitRow emits a window that has all its events in one row.
func (t *buffered) emitRow(w span, r row) {
	var first result
	t.members = t.buckets.AppendPartial(append(t.members[:0], '{'), r.partial)
	t.publish(&first, w, r.label, t.members[1:])
	if t.keeps(w) {
		t.keep(r.key, &first, r.partial)
	}
}

// flush moves all that has been buffered to the store.
func (t *buffered) flush() {
	for _, b := range t.buffers {
		b.close()
		for len(b.order) > 0 {
			t.store(b, b.first())
			b.order = b.order[1:]
		}
		t.ctx.Store.Expect(-b.storedBytes())
	}
	t.buffers = nil
	t.ctx.Store.Begin() // what the buffers held is no longer theirs to undo
}

func (t *buffered) store(b *buffer, r row) {
	if len(r.partial) == 0 {
		return
	}
	name := t.bucket(b.start)
	if !t.buckets.Has(r.key, name) {
		t.reopen(r.key, b.span)
		t.clock.Set(b.end, r.key, t.tagOf(closeTag), r.label)
	}
	t.buckets.AddPartial(r.key, name, r.partial)
}
