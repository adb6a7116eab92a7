package memtable

import "example.com/garnish/internal/base/prefetch"

// freeIDs are the entries that can be used again. Each keeps its block unless that is large,
// since a table's entries are mostly of a size.
type freeIDs struct {
	retired []ID // still readable, until Reclaim
	stack   []ID
	pushed  int // since the stack was put in order
}

// allocate returns an entry with a block of about this size.
func (t *Table) allocate(size int) (ID, *Entry) {
	if len(t.ids.stack) == 0 {
		return t.allocateNew(size)
	}
	if t.ids.pushed > minSweep && min(t.ids.pushed, len(t.ids.stack)) > int(t.end/4) {
		t.orderFreeIDs()
	}
	last := len(t.ids.stack) - 1
	id := t.ids.stack[last]
	t.ids.stack = t.ids.stack[:last]
	e := t.At(id)
	if e.class == ownChunk {
		t.giveBlock(e, size)
	} else if room := classBytes[e.class]; room < size || room > 2*size {
		t.arena.release(e.block())
		t.giveBlock(e, size)
	}
	return id, e
}

// orderFreeIDs has a table that has been emptied at random filled in sequence, which misses the cache far less.
func (t *Table) orderFreeIDs() {
	t.ids.stack = t.ids.stack[:0]
	t.ids.pushed = 0
	for id := t.end - 1; id > None; id-- {
		if t.At(id).left == free {
			t.ids.stack = append(t.ids.stack, id)
		}
	}
}

func (t *Table) allocateNew(size int) (ID, *Entry) {
	if int(t.end/slabEntries) == len(t.slabs) {
		t.addSlabs()
	}
	id := t.end
	t.end++
	e := t.At(id)
	t.giveBlock(e, size)
	return id, e
}

func (t *Table) addSlabs() {
	count := 1
	if len(t.slabs) >= hugeFrom*hugeSlabs {
		count = hugeSlabs
	}
	slabs := make([][slabEntries]Entry, count)
	prefetch.HugePages(slabs)
	for i := range slabs {
		t.slabs = append(t.slabs, &slabs[i])
	}
	t.grew(count * slabEntries * entryBytes)
}

func (t *Table) giveBlock(e *Entry, size int) {
	b, growth := t.arena.allocate(size)
	if growth > 0 {
		t.grew(growth)
	}
	e.setBlock(b)
}

// release is for an entry that has been removed, and is in no order.
func (t *Table) release(id ID) { t.ids.retired = append(t.ids.retired, id) }

// Reclaim lets the memory of removed entries and replaced values be used again.
func (t *Table) Reclaim() {
	for _, id := range t.ids.retired {
		e := t.At(id)
		e.left = free
		if e.class == ownChunk {
			t.grew(-t.arena.release(e.block()))
		}
	}
	t.ids.stack = append(t.ids.stack, t.ids.retired...)
	t.ids.pushed += len(t.ids.retired)
	t.ids.retired = t.ids.retired[:0]
	for _, b := range t.arena.retired {
		t.grew(-t.arena.release(b))
	}
	t.arena.retired = t.arena.retired[:0]
}
