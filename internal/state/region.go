package state

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

type regionID struct {
	space spaceID
	kind  byte
	queue byte // of timers
}

// A region is the stored keys of one kind in one space: its keyed state, its
// local state or one of its timer queues. All reads and writes go through one.
type region struct {
	regionID
	store  *Store
	prefix []byte
	limit  []byte
	// complete means that every key with a value is cached, so that Pebble need
	// not be asked. It holds from when the region is empty to the first eviction.
	complete bool
	order    *order // nil until it is needed
	front    *front // for timers only
	buffer   []byte // the key being worked on; it always starts with prefix
}

// region returns the one region with this ID.
func (s *Store) region(id regionID) *region {
	if r := s.regions[id]; r != nil {
		return r
	}
	prefix := append(s.spacePrefix(id.space), id.kind)
	if id.kind == kindTimer {
		prefix = append(prefix, id.queue)
	}
	r := &region{regionID: id, store: s, prefix: prefix, limit: appendLimit(nil, prefix), buffer: slices.Clone(prefix)}
	var last []byte
	if !slices.Contains(s.drops, id.space) {
		s.fail(s.db.view(r.prefix, r.limit, func(it *pebble.Iterator) {
			if it.Last() {
				last = slices.Clone(it.Key())
			}
		}))
	}
	r.complete = last == nil
	if id.kind == kindTimer {
		r.front = newFront(r, last)
	}
	s.regions[id] = r
	return r
}

// key returns the stored key that ends in rest, in the region's buffer.
func (r *region) key(rest []byte) []byte {
	r.buffer = append(r.buffer[:len(r.prefix)], rest...)
	return r.buffer
}

func (r *region) get(key []byte) []byte {
	s := r.store
	if s.err != nil {
		return nil
	}
	if id := s.cache.find(key); id != noEntry {
		return s.cache.use(id)
	}
	if r.complete {
		return nil
	}
	return r.load(key)
}

// load reads a key from Pebble, and caches the answer unless it is big.
func (r *region) load(key []byte) []byte {
	s := r.store
	var result []byte
	s.fail(s.db.get(key, func(value []byte) {
		if len(value) >= bigValueBytes {
			result = slices.Clone(value)
		} else {
			result = s.cache.at(r.admit(key, present, value)).value()
		}
	}))
	if s.err != nil {
		return nil
	}
	if result == nil {
		r.admit(key, absent, nil)
	}
	return result
}

// admit caches what is known of a key in Pebble.
func (r *region) admit(key []byte, stored presence, value []byte) entryID {
	c := &r.store.cache
	c.trim(r.store.db.share())
	id := c.add(r, key, len(value))
	c.at(id).stored = stored
	c.assign(id, stored, value)
	return id
}

// unstored reports whether an uncached key is known not to be in Pebble.
func (r *region) unstored(key []byte) bool {
	return r.complete || r.front != nil && bytes.Compare(key, r.front.horizon) > 0
}

// put changes a key without reading it.
func (r *region) put(key []byte, now presence, value []byte) {
	s := r.store
	if s.err != nil {
		return
	}
	id := s.cache.find(key)
	if id == noEntry {
		s.cache.trim(s.db.share()) // before asking, since it can end completeness
		stored := unknown
		if r.unstored(key) {
			if now == absent {
				return
			}
			stored = absent
		}
		id = s.cache.add(r, key, len(value))
		s.cache.at(id).stored = stored
	}
	r.change(id, now, value)
}

// change is put for a key that is cached.
func (r *region) change(id entryID, now presence, value []byte) {
	s := r.store
	e := s.cache.at(id)
	if now == absent && e.now == absent {
		return
	}
	if r.front != nil {
		r.front.willChange(e, now)
	}
	s.undo.save(id, e)
	if !e.dirty {
		s.cache.setDirty(e, true)
		s.dirty = append(s.dirty, id)
	}
	s.cache.assign(id, now, value)
}

// keeps reports whether a clean entry is worth its place in the cache.
func (r *region) keeps(e *entry) bool {
	switch {
	case r.front != nil || e.now == unknown:
		return false
	case e.now == absent:
		return r.kind == kindKeyed && !r.complete
	default:
		return len(e.value()) < bigValueBytes
	}
}

// emptied notes that nothing of the region is left, in Pebble or the cache.
func (r *region) emptied() {
	r.complete = true
	if r.front != nil {
		*r.front = *newFront(r, nil)
	}
}
