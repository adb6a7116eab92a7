package state

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
)

const (
	slabEntries = 256
	// entryOverheadBytes covers an entry, its slot and its place in the lists.
	entryOverheadBytes = 120
	// spareBytes is the largest buffer that a free entry keeps for its next use.
	spareBytes = 64
)

// presence is what is known of whether a key has a value.
type presence uint8

const (
	unknown presence = iota
	absent
	present
)

// An entryID is an entry's place in the slabs.
type entryID uint32

// noEntry is never a cached entry.
const noEntry entryID = 0

// An entry is the cached state of one stored key.
type entry struct {
	data    []byte  // the key, then the value
	region  *region // nil while the entry is free
	savedAt uint64  // the undo point at which it was last saved
	keyLen  uint32
	hash    uint32
	now     presence // with the uncommitted changes; unknown only on the way in or out
	stored  presence // in Pebble
	dirty   bool
	used    bool     // since the clock hand last passed
	_       [12]byte // fills a line of the processor's cache, so that no entry lies across two
}

func (e *entry) key() []byte { return e.data[:e.keyLen:e.keyLen] }

// value is nil exactly if there is none.
func (e *entry) value() []byte {
	if e.now != present {
		return nil
	}
	return slices.Clip(e.data[e.keyLen:])
}

func (e *entry) sizeBytes() int64 { return int64(cap(e.data)) + entryOverheadBytes }

// A cache finds entries by key. Entries live in slabs and never move; the hash
// table has no pointers and probes linearly.
type cache struct {
	slots []uint64 // hash<<32 | entryID, or 0; at most half are taken
	slabs []*[slabEntries]entry
	free  []entryID
	end   entryID // above every ID handed out
	hand  entryID // where eviction goes on

	warming warming

	sizeBytes  int64
	dirtyBytes int64 // the part of sizeBytes that cannot be evicted
}

func newCache() cache {
	return cache{
		slots: make([]uint64, 64),
		slabs: []*[slabEntries]entry{{}},
		end:   noEntry + 1,
	}
}

func (c *cache) at(id entryID) *entry { return &c.slabs[id/slabEntries][id%slabEntries] }

// seed is shared by all caches, so that a Locator holds for any.
var seed = maphash.MakeSeed()

// hashOf hashes what follows a key's stem.
func hashOf(rest []byte) uint32 { return uint32(maphash.Bytes(seed, rest)) }

func hashKey(key []byte) uint32 { return (*stem)(key).mix(hashOf(key[stemBytes:])) }

func (c *cache) find(key []byte) entryID {
	return c.findHashed((*stem)(key), key[stemBytes:], hashKey(key))
}

func (c *cache) findHashed(start *stem, rest []byte, hash uint32) entryID {
	mask := uint32(len(c.slots) - 1)
	for i := hash & mask; c.slots[i] != 0; i = (i + 1) & mask {
		if slot := c.slots[i]; uint32(slot>>32) == hash {
			if key := c.at(entryID(slot)).key(); stem(key) == *start && bytes.Equal(key[stemBytes:], rest) {
				return entryID(slot)
			}
		}
	}
	return noEntry
}

// use returns an entry's value, and puts off its eviction.
func (c *cache) use(id entryID) []byte {
	e := c.at(id)
	e.used = true
	return e.value()
}

// add makes a clean entry for a key that has none, with room for a value.
func (c *cache) add(r *region, key []byte, valueBytes int) entryID {
	id := c.allocate()
	e := c.at(id)
	data := append(slices.Grow(e.data[:0], len(key)+valueBytes), key...)
	*e = entry{data: data, region: r, keyLen: uint32(len(key)), hash: hashKey(key)}
	c.place(uint64(e.hash)<<32 | uint64(id))
	c.sizeBytes += e.sizeBytes()
	return id
}

func (c *cache) allocate() entryID {
	if last := len(c.free) - 1; last >= 0 {
		id := c.free[last]
		c.free = c.free[:last]
		return id
	}
	if c.end%slabEntries == 0 {
		c.slabs = append(c.slabs, new([slabEntries]entry))
	}
	if old := c.slots; int(c.end)*2 > len(old) {
		c.slots = make([]uint64, 2*len(old))
		for _, slot := range old {
			if slot != 0 {
				c.place(slot)
			}
		}
	}
	c.end++
	return c.end - 1
}

func (c *cache) place(slot uint64) {
	mask := uint32(len(c.slots) - 1)
	i := uint32(slot>>32) & mask
	for c.slots[i] != 0 {
		i = (i + 1) & mask
	}
	c.slots[i] = slot
}

// vacate empties an entry's slot, and moves up those that had probed past it.
func (c *cache) vacate(id entryID) {
	mask := uint32(len(c.slots) - 1)
	hole := c.at(id).hash & mask
	for entryID(c.slots[hole]) != id {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; c.slots[i] != 0; i = (i + 1) & mask {
		if home := uint32(c.slots[i] >> 32); (i-home)&mask >= (i-hole)&mask {
			c.slots[hole], hole = c.slots[i], i
		}
	}
	c.slots[hole] = 0
}

// assign gives an entry its state, and keeps its region's order up to date.
// The value may overlap the entry's own.
func (c *cache) assign(id entryID, now presence, value []byte) {
	e := c.at(id)
	before := e.sizeBytes()
	if need := int(e.keyLen) + len(value); cap(e.data) > 4*need+1024 {
		e.data = slices.Concat(e.key(), value)
	} else {
		e.data = append(e.data[:e.keyLen], value...)
	}
	growth := e.sizeBytes() - before
	c.sizeBytes += growth
	if e.dirty {
		c.dirtyBytes += growth
	}
	if order := e.region.order; order != nil && (e.now == present) != (now == present) {
		if now == present {
			order.insert(id)
		} else {
			order.delete(id)
		}
	}
	e.now = now
}

func (c *cache) setDirty(e *entry, dirty bool) {
	switch {
	case dirty && !e.dirty:
		c.dirtyBytes += e.sizeBytes()
	case !dirty && e.dirty:
		c.dirtyBytes -= e.sizeBytes()
	}
	e.dirty = dirty
}

// remove frees an entry. Its buffer may be used again.
func (c *cache) remove(id entryID) {
	e := c.at(id)
	if e.now == present {
		e.region.complete = false
		if order := e.region.order; order != nil {
			order.delete(id)
		}
	}
	c.vacate(id)
	c.setDirty(e, false)
	c.sizeBytes -= e.sizeBytes()
	e.region = nil
	if cap(e.data) > spareBytes {
		e.data = nil
	}
	c.free = append(c.free, id)
}

// trim evicts clean entries, by the clock algorithm, down to limitBytes. It
// leaves some, so that the hand never has far to go for the next.
func (c *cache) trim(limitBytes int64) {
	for c.sizeBytes > limitBytes && c.sizeBytes-c.dirtyBytes > limitBytes/8 {
		c.hand++
		if c.hand >= c.end {
			c.hand = noEntry + 1
		}
		switch e := c.at(c.hand); {
		case e.region == nil || e.dirty:
		case e.used:
			e.used = false
		default:
			c.remove(c.hand)
			e.data = nil // a caller may still hold the value
		}
	}
}

// all yields every entry. The one yielded may be removed.
func (c *cache) all() iter.Seq2[entryID, *entry] {
	return func(yield func(entryID, *entry) bool) {
		for id := noEntry + 1; id < c.end; id++ {
			if e := c.at(id); e.region != nil && !yield(id, e) {
				return
			}
		}
	}
}
