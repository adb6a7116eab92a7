package state

import (
	"bytes"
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

	// The key that was used last, and its row. A step mostly uses several pieces of one.
	lastKey []byte
	last    hashedKey
	warmed  []byte
}

// register stores the space's name along with the first thing that it holds.
func (sp *Space) register() {
	if !sp.registered {
		sp.storeName()
	}
}

func (sp *Space) storeName() {
	s := sp.store
	if key := nameKey(sp.id); s.names.get(key) == nil {
		s.names.set(key, []byte(sp.name))
	}
	sp.registered = true
	s.OnRollback(func() { sp.registered = false })
}

// storedKey is valid until the next.
func (sp *Space) storedKey(key, piece []byte) hashedKey {
	if sp.last.rowLen == 0 || !bytes.Equal(key, sp.lastKey) {
		sp.lastKey = append(sp.lastKey[:0], key...)
		row := appendEscaped(sp.last.key[:0], key)
		sp.last = hashRow(row, len(row))
	}
	sp.last.key = append(sp.last.row(), piece...)
	return sp.last
}

// Get returns a value, which is nil only if there is none. It must not be
// modified, and is valid until that value is changed or the store commits.
func (sp *Space) Get(key, piece []byte) []byte {
	return sp.keyed.get(sp.storedKey(key, piece))
}

// Set stores a copy of value. A nil value is stored as an empty one.
func (sp *Space) Set(key, piece, value []byte) {
	sp.register()
	sp.keyed.set(sp.storedKey(key, piece), value)
}

// Delete removes a value, if it is there.
func (sp *Space) Delete(key, piece []byte) {
	sp.keyed.delete(sp.storedKey(key, piece))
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
		sp.keyed.pieces(start, start.rowLen+commonBytes, yield)
	}
}

// Clear removes every piece of a key.
func (sp *Space) Clear(key []byte) {
	for piece := range sp.Pieces(key, nil) {
		sp.Delete(key, piece)
	}
}

// Keys yields the keys that have any piece, in order of their bytes. Each is
// valid until the next. The loop may change the store.
func (sp *Space) Keys() iter.Seq[[]byte] { return sp.keysFrom(nil) }

func (sp *Space) keysFrom(start []byte) iter.Seq[[]byte] {
	return func(yield func(key []byte) bool) {
		c := sp.keyed.scanAll(start)
		defer c.close()
		buffer := []byte{}
		for stored, _ := c.next(); stored != nil; stored, _ = c.next() {
			key, piece, ok := cutEscaped(buffer[:0], stored)
			if !ok {
				sp.store.failDamaged(stored)
				return
			}
			buffer = key
			c.skipRow(stored[:len(stored)-len(piece)])
			if !yield(slices.Clip(key)) {
				return
			}
		}
	}
}

// FirstKey returns the key that Keys yields first. The result is a copy.
func (sp *Space) FirstKey() (key []byte, ok bool) { return sp.keyFrom(nil) }

// KeyAfter returns the key that Keys yields after this one, which need not be there.
func (sp *Space) KeyAfter(last []byte) (key []byte, ok bool) {
	return sp.keyFrom(appendRowLimit(nil, appendEscaped(nil, last)))
}

func (sp *Space) keyFrom(start []byte) (key []byte, ok bool) {
	for key := range sp.keysFrom(start) {
		return key, true
	}
	return nil, false
}

// Timers returns the space's queue with the given name.
func (sp *Space) Timers(name byte) *Timers {
	for _, t := range sp.queues {
		if t.region.queue == name {
			return t
		}
	}
	t := &Timers{space: sp, region: sp.store.region(regionID{space: sp.id, kind: kindTimer, queue: name})}
	sp.queues = append(sp.queues, t)
	return t
}

// Queues returns in order the names of the queues that have any timer.
func (sp *Space) Queues() (names []byte) {
	for _, r := range sp.store.regionsOf(sp.id) {
		if r.kind == kindTimer && r.holdsAnything() {
			names = append(names, r.queue)
		}
	}
	return names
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
func (l *Local) Get(piece []byte) []byte { return l.region.get(localKey(piece)) }

// Set is like [Space.Set].
func (l *Local) Set(piece, value []byte) {
	l.space.register()
	l.region.set(localKey(piece), value)
}

// Delete is like [Space.Delete].
func (l *Local) Delete(piece []byte) { l.region.delete(localKey(piece)) }

// Pieces is like [Space.Pieces].
func (l *Local) Pieces(from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(piece, value []byte) bool) { l.region.pieces(localKey(from), 0, yield) }
}
