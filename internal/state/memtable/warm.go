package memtable

import "example.com/garnish/internal/base/prefetch"

// A table is read at random, so its user would mostly wait for memory. An entry takes
// three fetches, each of which needs the one before: its slot, itself and its block.

const (
	// warmLag is how many calls pass while one fetch is under way.
	warmLag = 2
	// WarmAhead is how many calls before its use a hash should be given to Warm.
	WarmAhead = 3 * warmLag
	// warmBytes is as much of a block as is worth fetching ahead.
	warmBytes = 512
	// growthBytes allows for a value that is written back a little longer.
	growthBytes = 16
)

// warming is the entries that are on their way into the processor's cache.
type warming struct {
	hashes  [warmLag]uint32
	entries [warmLag]ID
	turn    uint

	// For WarmAll.
	allHashes [warmLag]uint32
	fetching  [maxFetching]fetch
	fetches   int
}

// A fetch is an entry that was asked for in the last call, and how many calls ago its hash was.
type fetch struct {
	id  ID
	age uint32
}

const maxFetching = 24

// WarmAll is Warm for the entries of a hash down to some depth, one level with each call.
func (t *Table) WarmAll(hash uint32) {
	w := &t.warming
	arrived, count := w.fetching, w.fetches
	w.fetches = 0
	w.turn++
	earlier := &w.allHashes[w.turn%warmLag]
	t.startFetch(ID(*t.slotOf(*earlier)), warmLag)
	*earlier = hash
	t.WarmSlot(hash)
	for _, f := range arrived[:count] {
		e := t.At(f.id)
		t.warmBlock(e)
		if e.left < appended && f.age < WarmAhead {
			t.startFetch(e.left, f.age+1)
			t.startFetch(e.right, f.age+1)
		}
	}
}

func (t *Table) startFetch(id ID, age uint32) {
	if w := &t.warming; id != None && w.fetches < maxFetching {
		prefetch.Value(t.At(id))
		w.fetching[w.fetches] = fetch{id, age}
		w.fetches++
	}
}

// Warm announces a hash that will soon be looked up. It waits for no memory, but
// takes this one and some earlier ones each a step further.
func (t *Table) Warm(hash uint32) {
	w := &t.warming
	w.turn++
	earlier, id := &w.hashes[w.turn%warmLag], &w.entries[w.turn%warmLag]
	if *id != None {
		t.warmBlock(t.At(*id))
	}
	*id = ID(*t.slotOf(*earlier))
	if *id != None {
		prefetch.Value(t.At(*id))
	}
	*earlier = hash
	t.WarmSlot(hash)
}

// WarmSlot is the first step of Warm, which is all that a hash needs that is not in the table.
func (t *Table) WarmSlot(hash uint32) { prefetch.Value(&t.slots[hash&uint32(len(t.slots)-1)]) }

// warmBlock allows for an entry that has been removed meanwhile.
func (t *Table) warmBlock(e *Entry) {
	data := t.arena.chunks[e.chunk][e.offset:]
	prefetch.Slice(data[:min(int(e.Size())+growthBytes, len(data), warmBytes)])
}

// WarmList is for going through a list of entries. It takes the part that is left.
func (t *Table) WarmList(ids []ID) {
	if len(ids) > 4*WarmAhead {
		prefetch.Value(t.At(ids[4*WarmAhead]))
		t.warmBlock(t.At(ids[2*WarmAhead]))
	}
}

// warmRun is WarmList for entries that will be removed in turn.
func (t *Table) warmRun(ids []ID) {
	t.WarmList(ids)
	if len(ids) > WarmAhead {
		t.WarmSlot(t.At(ids[WarmAhead]).hash)
	}
}

// Upcoming returns the key that is so many places after the least, or nil. It is only
// a guess, for fetching ahead what goes with that key.
func (t *Table) Upcoming(places int) []byte {
	if t.order == nil {
		return nil
	}
	var longest run
	for _, r := range t.order.runs {
		if r.length() > longest.length() {
			longest = r
		}
	}
	if longest.length() <= places {
		return nil
	}
	return t.keyOf(t.order.ids[longest.from+places])
}
