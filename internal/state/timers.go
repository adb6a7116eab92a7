package state

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// A Timer is identified by its time, key and tag.
type Timer struct {
	At                event.Time
	Key, Tag, Payload []byte
}

// Timers is a queue of timers, in order of time, key and tag.
type Timers struct {
	space  *Space
	region *region
	front  *front
	// The buffers behind the timer that was last popped.
	stored, key, payload []byte
	found                []byte // behind the last result of Get
}

// Set adds a timer, or replaces its payload. It copies its arguments.
func (t *Timers) Set(at event.Time, key, tag, payload []byte) {
	t.space.register()
	t.region.put(t.storedKey(at, key, tag), present, payload)
}

// Delete removes a timer, if it is there.
func (t *Timers) Delete(at event.Time, key, tag []byte) {
	t.region.put(t.storedKey(at, key, tag), absent, nil)
}

// Get returns a timer's payload, which is valid until the queue's next Get or change.
// It asks Pebble only about a timer that is not after the last one there.
func (t *Timers) Get(at event.Time, key, tag []byte) (payload []byte, ok bool) {
	s := t.space.store
	stored := t.storedKey(at, key, tag)
	if s.err != nil {
		return nil, false
	}
	if id := s.cache.find(stored); id != noEntry {
		e := s.cache.at(id)
		return e.value(), e.now == present
	}
	if t.region.unstored(stored) {
		return nil, false
	}
	return t.read(stored)
}

func (t *Timers) read(stored []byte) (payload []byte, ok bool) {
	s := t.space.store
	s.fail(s.db.get(stored, func(value []byte) {
		t.found = append(t.found[:0], value...)
		payload, ok = t.found, true
	}))
	return payload, ok
}

// Next returns the time of the first timer, or event.MaxTime if there is none.
func (t *Timers) Next() event.Time {
	if t.front.stale {
		t.front.refresh()
	}
	return t.front.next
}

// NextFrom returns the time of the first timer that is not before from, if there is one.
func (t *Timers) NextFrom(from event.Time) (at event.Time, ok bool) {
	r := t.region
	r.buffer = wire.AppendOrdered(r.key(nil), from)
	scan := r.scan(r.buffer, len(r.prefix))
	defer scan.close()
	stored, _ := scan.next()
	if len(stored) < len(r.prefix)+timeBytes {
		return 0, false
	}
	return t.front.timeOf(stored), true
}

// Pop removes and returns the first timer, if its time is at most until. Its
// slices are valid until the queue's next Pop or Peek.
func (t *Timers) Pop(until event.Time) (Timer, bool) {
	timer, ok := t.Peek(until)
	if ok {
		t.region.put(t.stored, absent, nil)
	}
	return timer, ok
}

// Peek is Pop that leaves the timer in the queue.
func (t *Timers) Peek(until event.Time) (Timer, bool) {
	if !t.front.stale && t.front.next > until {
		return Timer{}, false
	}
	stored, payload := t.front.refresh()
	if stored == nil || t.front.next > until {
		return Timer{}, false
	}
	t.stored = append(t.stored[:0], stored...)
	t.payload = append(t.payload[:0], payload...)
	at, key, tag, ok := cutTimer(t.key[:0], t.stored[len(t.region.prefix):])
	if !ok {
		t.space.store.failDamaged(t.stored)
		return Timer{}, false
	}
	t.key = key
	return Timer{At: at, Key: slices.Clip(key), Tag: slices.Clip(tag), Payload: slices.Clip(t.payload)}, true
}

func (t *Timers) storedKey(at event.Time, key, tag []byte) []byte {
	r := t.region
	r.buffer = appendTimer(r.key(nil), at, key, tag)
	return r.buffer
}

// A front is what a region of timers keeps in memory beside its uncommitted
// changes, which are its only entries in the cache.
type front struct {
	next   event.Time // the time of the first timer, unless stale
	stale  bool
	region *region
	// disk has the first committed timers. Every timer behind its position has
	// been deleted or replaced in the cache.
	disk    reader
	horizon []byte // no key in Pebble is greater
}

// newFront takes the region's last key in Pebble, or nil.
func newFront(r *region, last []byte) *front {
	f := &front{stale: true, region: r, disk: reader{store: r.store, limit: r.limit}, horizon: last}
	if last == nil {
		f.disk.seek(r.limit)
	} else {
		f.disk.seek(r.prefix)
	}
	return f
}

// refresh finds the first timer. The key is nil if there is none.
func (f *front) refresh() (key, payload []byte) {
	f.next, f.stale = event.MaxTime, false
	key, payload = f.region.first(&f.disk, f.region.prefix)
	if key == nil {
		return nil, nil
	}
	if len(key) < len(f.region.prefix)+timeBytes {
		f.region.store.failDamaged(key)
		return nil, nil
	}
	f.next = f.timeOf(key)
	return key, payload
}

func (f *front) timeOf(key []byte) event.Time {
	return wire.ReadOrdered[event.Time](key[len(f.region.prefix):])
}

// willChange is told of a timer before it is set or deleted.
func (f *front) willChange(e *entry, now presence) {
	at := f.timeOf(e.key())
	if now == present {
		f.next = min(f.next, at)
		return
	}
	f.stale = f.stale || at == f.next
	if e.now == present && e.stored == unknown {
		// Set and deleted in one commit: a read now spares Pebble a tombstone.
		s := f.region.store
		e.stored = absent
		s.fail(s.db.get(e.key(), func([]byte) { e.stored = present }))
	}
}

// committed is told of each timer that a commit has written or deleted.
func (f *front) committed(e *entry) {
	if e.now == absent {
		f.disk.seek(f.disk.position()) // what was fetched may include it
		return
	}
	f.rewind(e.key())
	if bytes.Compare(e.key(), f.horizon) > 0 {
		f.horizon = append(f.horizon[:0], e.key()...)
	}
}

// rolledBack is told of each timer whose change was undone.
func (f *front) rolledBack(e *entry) {
	f.stale = true
	if !e.dirty && e.stored != absent {
		f.rewind(e.key())
	}
}

// rewind makes sure that the reader will come to key.
func (f *front) rewind(key []byte) {
	if position := f.disk.position(); bytes.Compare(position, key) < 0 {
		key = position
	}
	f.disk.seek(key)
}
