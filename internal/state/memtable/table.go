// Package memtable holds keys and values in memory, with no pointers for the
// garbage collector to follow.
//
// The caller gives each key a hash. Keys with one hash share a slot of the table,
// behind which they are in order. So all that belongs together can be given one hash,
// and is then found at once and can be read in order, at no cost to the rest.
package memtable

import "bytes"

const (
	slabEntries = 128
	// entryBytes is an entry, and either its places in the free lists or its part in a sort.
	entryBytes = 32 + 12
	slotBytes  = 8

	// A table that has outgrown a few huge pages takes its memory in such.
	hugeBytes = 2 << 20
	hugeSlabs = hugeBytes / (32 * slabEntries)
	hugeFrom  = 2
)

// An ID names an entry for as long as it is in the table.
type ID uint32

// None is no entry.
const None ID = 0

// Flags are the caller's. They stay as they are when an entry is removed and its ID is used again.
type Flags uint8

// An Entry is half a line of the processor's cache.
type Entry struct {
	chunk            uint32 // with offset and class, the block that has the key and then the value
	keyLen, valueLen uint32
	hash             uint32
	left, right      ID     // in the slot's tree
	Stamp            uint32 // the caller's; 0 at first
	offset           uint16
	class            uint8
	Flags            Flags
}

// These stand in left while an entry is in no tree.
const (
	free     = ^ID(0)
	removed  = free - 1 // and not free yet
	appended = free - 2
)

func (e *Entry) block() block { return block{chunk: e.chunk, offset: e.offset, class: e.class} }

func (e *Entry) setBlock(b block) { e.chunk, e.offset, e.class = b.chunk, b.offset, b.class }

// Size returns the bytes of the key and the value.
func (e *Entry) Size() int64 { return int64(e.keyLen) + int64(e.valueLen) }

// A Table is for one goroutine at a time, with one exception: while one only calls
// Has, Find and Ceiling, another may call Sorted and read the entries.
type Table struct {
	slots []uint64 // hash<<32 | the root of its tree, or 0; probed linearly
	taken int      // of the slots
	slabs []*[slabEntries]Entry
	end   ID // above every ID handed out
	ids   freeIDs
	count int
	// unlinked has every entry that has been appended, and not been needed in its slot yet.
	unlinked []ID
	arena    arena
	order    *order // nil until the keys are read in order

	warming warming

	bytes, payloadBytes int64
	meter               *int64
}

// New returns an empty table, which adds the memory that it takes to a meter.
func New(meter *int64) *Table {
	return &Table{slots: make([]uint64, 4), end: None + 1, meter: meter}
}

// Bytes returns the memory that the table has added to its meter.
func (t *Table) Bytes() int64 { return t.bytes }

// Detach takes the table's memory off its meter, for good.
func (t *Table) Detach() {
	*t.meter -= t.bytes
	t.meter = new(int64)
}

// Len returns the number of entries.
func (t *Table) Len() int { return t.count }

// PayloadBytes returns the size of all keys and values.
func (t *Table) PayloadBytes() int64 { return t.payloadBytes }

// End returns an ID above that of every entry.
func (t *Table) End() ID { return t.end }

func (t *Table) grew(bytes int) {
	t.bytes += int64(bytes)
	*t.meter += int64(bytes)
}

// At returns an entry, which never moves.
func (t *Table) At(id ID) *Entry {
	slab := t.slabs[id/slabEntries]
	if slab == nil { // the compiler's own check would read the slab, and miss the cache
		return nil
	}
	return &slab[id%slabEntries]
}

// Key returns an entry's key. It is valid until the Reclaim after the entry has changed.
func (t *Table) Key(e *Entry) []byte {
	end := int(e.offset) + int(e.keyLen)
	return t.arena.chunks[e.chunk][e.offset:end:end]
}

// Value returns an entry's value, which is never nil. It is valid until the next SetValue
// of that entry, or the Reclaim after its removal.
func (t *Table) Value(e *Entry) []byte {
	start := int(e.offset) + int(e.keyLen)
	end := start + int(e.valueLen)
	return t.arena.chunks[e.chunk][start:end:end]
}

// Has reports whether any entry has this hash.
func (t *Table) Has(hash uint32) bool { return *t.lookUp(hash) != 0 }

// Find returns the entry of a key, or None.
func (t *Table) Find(hash uint32, key []byte) ID {
	slot := t.lookUp(hash)
	root := ID(*slot)
	if root == None || bytes.Equal(t.Key(t.At(root)), key) {
		return root
	}
	root, comparison := t.splay(root, key)
	setRoot(slot, hash, root)
	if comparison != 0 {
		return None
	}
	return root
}

// Ceiling returns the first entry with this hash whose key is not less than from, or None.
func (t *Table) Ceiling(hash uint32, from []byte) ID {
	slot := t.lookUp(hash)
	if *slot == 0 {
		return None
	}
	root, comparison := t.splay(ID(*slot), from)
	setRoot(slot, hash, root)
	e := t.At(root)
	if comparison <= 0 {
		return root
	}
	if e.right != None {
		e.right, _ = t.splay(e.right, from)
	}
	return e.right
}

// Add makes an entry for a key that has none.
func (t *Table) Add(hash uint32, key, value []byte) ID {
	id, e := t.create(hash, key, value)
	t.link(id, e, key)
	return id
}

// Append is Add for a table that may never be asked for a key. The entry gets its slot only if it is.
func (t *Table) Append(hash uint32, key, value []byte) ID {
	if len(t.unlinked) > 2*t.count+minSweep {
		t.linkAppended()
	}
	id, e := t.create(hash, key, value)
	e.left = appended
	t.unlinked = append(t.unlinked, id)
	return id
}

func (t *Table) create(hash uint32, key, value []byte) (ID, *Entry) {
	id, e := t.allocate(len(key) + len(value))
	e.hash, e.left, e.right, e.Stamp = hash, None, None, 0
	t.fill(e, key, value)
	t.count++
	t.payloadBytes += e.Size()
	if t.order != nil {
		t.order.add(id, key)
	}
	return id, e
}

func (t *Table) fill(e *Entry, key, value []byte) {
	data := t.arena.chunks[e.chunk][e.offset:]
	copy(data, key)
	copy(data[len(key):], value)
	e.keyLen = uint32(len(key))
	e.valueLen = uint32(len(value))
}

// SetValue replaces an entry's value. The new one may overlap the old.
func (t *Table) SetValue(e *Entry, value []byte) {
	t.payloadBytes += int64(len(value)) - int64(e.valueLen)
	size := int(e.keyLen) + len(value)
	capacity := t.arena.capacity(e.block())
	if size <= capacity && capacity <= 4*size+1024 {
		e.valueLen = uint32(len(value))
		copy(t.Value(e), value)
		return
	}
	key := t.Key(e)
	t.arena.retired = append(t.arena.retired, e.block())
	t.giveBlock(e, size+len(value)/4) // what has grown once will grow again
	t.fill(e, key, value)
}

// Remove takes an entry out. Its ID may be used again after a Reclaim.
func (t *Table) Remove(id ID) {
	e := t.At(id)
	if e.left != appended {
		t.unlink(id, e)
	}
	e.left = removed
	t.count--
	t.payloadBytes -= e.Size()
	if t.order == nil {
		t.release(id)
	} else {
		t.order.noteRemoval()
	}
}

func (t *Table) keyOf(id ID) []byte { return t.Key(t.At(id)) }
