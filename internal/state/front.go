package state

import (
	"bytes"
	"math"

	"example.com/garnish/internal/base/keysort"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/memtable"
	"example.com/garnish/internal/state/segment"
)

// Timers mostly leave from the front of their queue. A layer is then only read on, and
// goes whole once its last timer has. No tombstone is written, and no merge is needed.
//
// A layer's front passes a key only if no layer has a smaller one. So what has gone from
// any set of layers is a start of their keys, also once they have been merged.

// front is what a region of timers knows of its ends. A timer's key starts with its time,
// so the two are in the same order as their keysort.Word.
type front struct {
	next     event.Time // the time of the first timer, unless stale
	stale    bool
	first    head   // that timer, unless stale or its key is nil
	last     []byte // no key is greater
	lastWord uint64
}

func timeOfWord(word uint64) event.Time { return event.Time(word ^ 1<<63) }

func wordOfTime(at event.Time) uint64 { return uint64(at) ^ 1<<63 }

// noteTimer reports whether a key is after all others, as most new ones are.
func (f *front) noteTimer(key []byte) (isLast bool) {
	if at := timeOfWord(keysort.Word(key)); at <= f.next {
		f.next = at
		f.first.key = nil
	}
	return f.extendTo(key)
}

func (f *front) extendTo(key []byte) (extended bool) {
	if !f.endsBefore(key) {
		return false
	}
	f.last = append(f.last[:0], key...)
	f.lastWord = keysort.Word(key)
	return true
}

func (f *front) endsBefore(key []byte) bool {
	word := keysort.Word(key)
	return word > f.lastWord || word == f.lastWord && bytes.Compare(key, f.last) > 0
}

func (f *front) noteDeletion(word uint64) { f.stale = f.stale || timeOfWord(word) == f.next }

// A head is the least key of a queue.
type head struct {
	key, value []byte
	id         memtable.ID // its entry, if it has one
	stored     bool
}

// firstTimer also brings next up to date. The key is nil if there is no timer.
func (r *region) firstTimer() head {
	if !r.front.stale && r.front.first.key != nil {
		return r.front.first
	}
	r.front.next, r.front.stale = event.MaxTime, false
	r.front.first.key = nil
	for r.store.err == nil {
		h := r.head()
		switch {
		case h.key == nil:
			return h
		case len(h.key) < timeBytes:
			r.store.failDamaged(h.key)
		case h.value == nil:
			r.takeHead(h)
		default:
			r.front.next = timeOfWord(keysort.Word(h.key))
			r.front.first = h
			return h
		}
	}
	return head{}
}

// head may be a tombstone.
func (r *region) head() (h head) {
	word := uint64(math.MaxUint64)
	if c := leastFront(r.layers); c != nil {
		h = head{key: c.Key, value: c.Value, stored: true}
		word = c.Word
	}
	if id := r.table.Min(word); id != memtable.None {
		e := r.table.At(id)
		key := r.table.Key(e)
		if h.key == nil || bytes.Compare(key, h.key) <= 0 {
			h = head{key: key, value: valueIn(r.table, e), id: id, stored: h.stored && bytes.Equal(key, h.key)}
			word = keysort.Word(key)
		}
	}
	if r.flush != nil && r.flush.leastWord <= word { // its table is in no order until then
		r.awaitFlush()
		return r.head()
	}
	return h
}

// leastFront returns that of the newest layer, if several are at one key.
func leastFront(layers []*layer) (least *segment.Cursor) {
	for _, l := range layers {
		if l.front.Valid && (least == nil || !least.Before(l.front)) {
			least = l.front
		}
	}
	return least
}

// pop deletes the timer that firstTimer has just given.
func (r *region) pop(h head) {
	if h.stored || r.table.At(h.id).Flags&logged != 0 {
		r.logDelete(h.key)
	}
	r.takeHead(h)
	r.front.stale = true
}

func (r *region) takeHead(h head) {
	if h.id != memtable.None {
		r.remove(h.id)
	}
	if h.stored {
		r.passLeast()
	}
}

// passIfFirst deletes a stored timer without a tombstone, if it is at the front, as
// in a replay. It reports whether it was.
func (r *region) passIfFirst(key []byte) bool {
	least := leastFront(r.layers)
	if least == nil || !bytes.Equal(least.Key, key) || r.flush != nil && r.flush.leastWord <= least.Word {
		return false
	}
	r.passLeast()
	return true
}

// passLeast moves on the fronts that are at the least key.
func (r *region) passLeast() {
	least := leastFront(r.layers)
	for _, l := range r.layers { // least is the last of them, so its key stays until then
		if l.front == least || l.front.Valid && !least.Before(l.front) {
			r.store.undo.saveFront(r, l)
			l.front.Next()
			r.store.fail(l.front.Err())
		}
		if l.front == least {
			return
		}
	}
}
