package state

import (
	"iter"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/memtable"
)

// A Timer is identified by its time, key and tag.
type Timer struct {
	At                event.Time
	Key, Tag, Payload []byte
}

// Timers is a queue of timers, in order of time, key and tag. It also serves as a table
// of what expires by time: a lookup asks only the segments that cover its time.
type Timers struct {
	space  *Space
	region *region
	buffer []byte // the stored key being worked on
	// The buffers behind the timer that was last popped.
	stored, key, payload []byte
	found                []byte // behind the last result of Get
}

// Set adds a timer, or replaces its payload. It copies its arguments.
func (t *Timers) Set(at event.Time, key, tag, payload []byte) {
	t.space.register()
	t.region.set(t.storedKey(at, key, tag), payload)
}

// Delete removes a timer, if it is there.
func (t *Timers) Delete(at event.Time, key, tag []byte) {
	if t.mayHave(at) {
		t.region.delete(t.storedKey(at, key, tag))
	}
}

// Cancel is Delete for a timer that is known to be there. It reads no segment.
func (t *Timers) Cancel(at event.Time, key, tag []byte) {
	t.region.deleteKnown(t.storedKey(at, key, tag))
}

// mayHave is false for a time after every timer, or before.
func (t *Timers) mayHave(at event.Time) bool {
	f := &t.region.front
	return wordOfTime(at) <= f.lastWord && (f.stale || at >= f.next) && t.space.store.err == nil
}

// Get returns a timer's payload, which is valid until the queue's next Get or change.
func (t *Timers) Get(at event.Time, key, tag []byte) (payload []byte, ok bool) {
	if !t.mayHave(at) {
		return nil, false
	}
	r := t.region
	t.buffer = appendTimer(t.buffer[:0], at, key, tag)
	if r.front.endsBefore(t.buffer) {
		return nil, false
	}
	k := timerKey(t.buffer)
	if id := r.table.Find(k.slot(), k.key); id != memtable.None {
		r.hits++
		payload = valueIn(r.table, r.table.At(id))
		return payload, payload != nil
	}
	payload = r.storedValue(k)
	if payload == nil {
		return nil, false
	}
	t.found = append(slices.Grow(t.found[:0], 1), payload...)
	return t.found, true
}

// Warm announces a timer that will soon be used, as [Space.Warm] does.
func (t *Timers) Warm(at event.Time, key, tag []byte) {
	r := t.region
	if wordOfTime(at) > r.front.lastWord {
		return
	}
	k := t.storedKey(at, key, tag)
	r.table.Warm(k.slot())
	r.warmStored(k)
}

// WarmUpcoming has the state of a key fetched whose timer is a few places from the front.
func (t *Timers) WarmUpcoming() {
	if t.space.keyed.table.Len() == 0 {
		return
	}
	stored := t.region.table.Upcoming(WarmAhead)
	if stored == nil {
		return
	}
	if _, key, _, ok := cutTimer(t.buffer[:0], stored); ok {
		t.buffer = key
		t.space.WarmKey(key)
	}
}

// Next returns the time of the first timer, or event.MaxTime if there is none.
func (t *Timers) Next() event.Time {
	if t.region.front.stale {
		t.region.firstTimer()
	}
	return t.region.front.next
}

// NextFrom returns the time of the first timer that is not before from, if there is one.
func (t *Timers) NextFrom(from event.Time) (at event.Time, ok bool) {
	c := t.region.scanAll(wire.AppendOrdered(t.buffer[:0], from))
	defer c.close()
	stored, _ := c.next()
	if len(stored) < timeBytes {
		return 0, false
	}
	return wire.ReadOrdered[event.Time](stored), true
}

// From yields the timers in order, starting with the first that is not before from. Each
// is valid until the next.
func (t *Timers) From(from Timer) iter.Seq[Timer] {
	return func(yield func(Timer) bool) {
		t.buffer = appendTimer(t.buffer[:0], from.At, from.Key, from.Tag)
		c := t.region.scanAll(t.buffer)
		defer c.close()
		var room [64]byte
		for stored, payload := c.next(); stored != nil; stored, payload = c.next() {
			at, key, tag, ok := cutTimer(room[:0], stored)
			if !ok {
				t.space.store.failDamaged(stored)
				return
			}
			if !yield(Timer{At: at, Key: key, Tag: tag, Payload: payload}) {
				return
			}
		}
	}
}

// Presort keeps From quick to start in a queue that is filled in no order. Call it every so often.
func (t *Timers) Presort() {
	const minTimers = 1 << 16
	t.region.table.Presort(minTimers)
}

// Pop removes and returns the first timer, if its time is at most until. Its
// slices are valid until the queue's next Pop or Peek.
func (t *Timers) Pop(until event.Time) (Timer, bool) {
	h, ok := t.due(until)
	if !ok {
		return Timer{}, false
	}
	timer, ok := t.copyOf(h)
	if ok {
		t.region.pop(h)
	}
	return timer, ok
}

// Peek is Pop that leaves the timer in the queue.
func (t *Timers) Peek(until event.Time) (Timer, bool) {
	h, ok := t.due(until)
	if !ok {
		return Timer{}, false
	}
	return t.copyOf(h)
}

func (t *Timers) due(until event.Time) (h head, ok bool) {
	f := &t.region.front
	if !f.stale && f.next > until {
		return h, false
	}
	h = t.region.firstTimer()
	return h, h.key != nil && f.next <= until
}

func (t *Timers) copyOf(h head) (Timer, bool) {
	t.stored = append(t.stored[:0], h.key...)
	t.payload = append(t.payload[:0], h.value...)
	at, key, tag, ok := cutTimer(t.key[:0], t.stored)
	if !ok {
		t.space.store.failDamaged(t.stored)
		return Timer{}, false
	}
	t.key = key
	return Timer{At: at, Key: slices.Clip(key), Tag: slices.Clip(tag), Payload: slices.Clip(t.payload)}, true
}

func (t *Timers) storedKey(at event.Time, key, tag []byte) hashedKey {
	t.buffer = appendTimer(t.buffer[:0], at, key, tag)
	return timerKey(t.buffer)
}
