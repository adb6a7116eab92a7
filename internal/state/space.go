package state

import (
	"iter"
	"slices"
)

// A Space is the state of one step in one task. A value is addressed by a key
// and a piece, both any bytes.
type Space struct {
	store      *Store
	id         spaceID
	name       string
	registered bool // the store has its name
	keyed      *region
	local      *Local
	queues     []*Timers
}

// register stores the space's name along with the first thing that it holds.
func (sp *Space) register() {
	if !sp.registered {
		sp.storeName()
	}
}

func (sp *Space) storeName() {
	s := sp.store
	if key := s.nameKey(sp.id); s.names.get(key) == nil {
		s.names.put(key, present, []byte(sp.name))
	}
	sp.registered = true
	s.OnRollback(func() { sp.registered = false })
}

func (sp *Space) storedKey(key, piece []byte) []byte {
	r := sp.keyed
	r.buffer = appendKeyed(r.key(nil), key, piece)
	return r.buffer
}

// Get returns a value, which is nil only if there is none. It must not be
// modified, and is valid until that value is changed or the store commits.
func (sp *Space) Get(key, piece []byte) []byte {
	return sp.keyed.get(sp.storedKey(key, piece))
}

// Set stores a copy of value. A nil value is stored as an empty one.
func (sp *Space) Set(key, piece, value []byte) {
	sp.register()
	sp.keyed.put(sp.storedKey(key, piece), present, value)
}

// Delete removes a value, if it is there.
func (sp *Space) Delete(key, piece []byte) {
	sp.keyed.put(sp.storedKey(key, piece), absent, nil)
}

// Pieces yields the pieces of a key that are not less than from, in order,
// with their values. Both are valid until the next is yielded, and the value no
// longer than one from Get. The loop may change the store, and sees the changes
// that lie ahead of it.
func (sp *Space) Pieces(key, from []byte) iter.Seq2[[]byte, []byte] {
	return sp.PiecesWithin(key, from, 0)
}

// PiecesWithin is Pieces for those that share their first commonBytes with from, and
// yields only what follows these. It does not step over deleted pieces beyond them.
func (sp *Space) PiecesWithin(key, from []byte, commonBytes int) iter.Seq2[[]byte, []byte] {
	return func(yield func(rest, value []byte) bool) {
		start := sp.storedKey(key, from)
		sp.keyed.pieces(start, len(start)-len(from)+commonBytes, yield)
	}
}

// Clear removes every piece of a key.
func (sp *Space) Clear(key []byte) {
	for piece := range sp.Pieces(key, nil) {
		sp.Delete(key, piece)
	}
}

// Keys yields the keys that have any piece, by key group and then by their
// bytes. Each is valid until the next. The loop may change the store.
func (sp *Space) Keys() iter.Seq[[]byte] {
	return func(yield func(key []byte) bool) {
		r := sp.keyed
		c := r.scan(r.prefix, len(r.prefix))
		defer c.close()
		buffer := []byte{}
		for stored, _ := c.next(); stored != nil; stored, _ = c.next() {
			key, piece, ok := cutKeyed(buffer[:0], stored[len(r.prefix):])
			if !ok {
				sp.store.failDamaged(stored)
				return
			}
			buffer = key
			c.skip(stored[:len(stored)-len(piece)])
			if !yield(slices.Clip(key)) {
				return
			}
		}
	}
}

// Timers returns the space's queue with the given name.
func (sp *Space) Timers(name byte) *Timers {
	for _, t := range sp.queues {
		if t.region.queue == name {
			return t
		}
	}
	r := sp.store.region(regionID{space: sp.id, kind: kindTimer, queue: name})
	t := &Timers{space: sp, region: r, front: r.front}
	sp.queues = append(sp.queues, t)
	return t
}

// Local returns the part of the space that belongs to no key.
func (sp *Space) Local() *Local {
	if sp.local == nil {
		sp.local = &Local{space: sp, region: sp.store.region(regionID{space: sp.id, kind: kindLocal})}
	}
	return sp.local
}

// Local is state that belongs to the task and to no key group.
type Local struct {
	space  *Space
	region *region
}

// Get is like [Space.Get].
func (l *Local) Get(piece []byte) []byte { return l.region.get(l.region.key(piece)) }

// Set is like [Space.Set].
func (l *Local) Set(piece, value []byte) {
	l.space.register()
	l.region.put(l.region.key(piece), present, value)
}

// Delete is like [Space.Delete].
func (l *Local) Delete(piece []byte) { l.region.put(l.region.key(piece), absent, nil) }

// Pieces is like [Space.Pieces].
func (l *Local) Pieces(from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(piece, value []byte) bool) {
		l.region.pieces(l.region.key(from), len(l.region.prefix), yield)
	}
}

// FirstKey returns the key that Keys yields first. The result is a copy.
func (sp *Space) FirstKey() (key []byte, ok bool) { return sp.keyFrom(sp.keyed.prefix) }

// KeyAfter returns the key that Keys yields after this one, which need not be there.
func (sp *Space) KeyAfter(last []byte) (key []byte, ok bool) {
	return sp.keyFrom(appendLimit(nil, sp.storedKey(last, nil)))
}

func (sp *Space) keyFrom(start []byte) (key []byte, ok bool) {
	prefix := len(sp.keyed.prefix)
	c := sp.keyed.scan(start, prefix)
	defer c.close()
	stored, _ := c.next()
	if stored == nil {
		return nil, false
	}
	key, _, ok = cutKeyed(nil, stored[prefix:])
	if !ok {
		sp.store.failDamaged(stored)
	}
	return key, ok
}

// Unorder spares later changes the cost of keeping the space's cached pieces in
// order, until they are next read so. It is for a step that does that only once.
func (sp *Space) Unorder() { sp.keyed.order = nil }
