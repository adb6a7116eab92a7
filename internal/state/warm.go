package state

import "example.com/garnish/internal/base/prefetch"

const (
	// warmLag is how many calls of Warm pass while one fetch from memory is under way.
	warmLag = 2
	// WarmAhead is how many calls before its use a value should be given to Warm.
	WarmAhead = 3 * warmLag
	// warmBytes is as much of an entry as is worth fetching ahead.
	warmBytes = 512
	// growthBytes allows for a value that is written back a little longer.
	growthBytes = 16
)

// warming is the values that are on their way into the processor's cache. Each
// takes three fetches, one after the other: its slot, its entry and its data.
type warming struct {
	hashes  [warmLag]uint32
	entries [warmLag]entryID
	turn    uint
}

// Warm announces a value that will soon be read. It waits for no memory, but takes
// this value and some earlier ones each a step further.
func (sp *Space) Warm(l Locator) {
	c := &sp.store.cache
	w := &c.warming
	mask := uint32(len(c.slots) - 1)
	w.turn++
	hash, id := &w.hashes[w.turn%warmLag], &w.entries[w.turn%warmLag]

	data := c.at(*id).data
	prefetch.Slice(data[:min(len(data)+growthBytes, cap(data), warmBytes)])

	at := *hash & mask
	for c.slots[at] != 0 && uint32(c.slots[at]>>32) != *hash {
		at = (at + 1) & mask
	}
	*id = entryID(c.slots[at])
	prefetch.Value(c.at(*id))

	*hash = sp.hash(l)
	prefetch.Value(&c.slots[*hash&mask])
}
