package features

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/state"
)

const (
	maxCutBytes = 2 << 20
	// cutOverheadBytes covers a cut and its share of what leads to it.
	cutOverheadBytes = 256
	// maxCutSlots is about as many keys as fit in maxCutBytes with a window each.
	maxCutSlots = 1024
	// allSeries stands for every series of a key.
	allSeries = -1
)

// cuts remembers the last cut of each fold of some keys that have trees. A key has one slot,
// by its hash, and takes over the memory of the key before it, so a miss allocates nothing.
// No result depends on what it holds. When it is too large it starts again with fewer slots.
type cuts struct {
	store     *state.Store
	slots     []cutSlot // none until a key has a tree
	slotCount int
	sizeBytes int
	forgetAll func()
}

type cutSlot struct {
	key      []byte
	bySeries [][]cut // and then by fold
}

func newCuts(store *state.Store) *cuts {
	c := &cuts{store: store, slotCount: maxCutSlots}
	c.forgetAll = func() { c.slots, c.sizeBytes = nil, 0 }
	return c
}

func (c *cuts) slotOf(key []byte) *cutSlot { return &c.slots[xxh3.Hash(key)&uint64(len(c.slots)-1)] }

// find returns a cut that covers nothing if there is none.
func (c *cuts) find(key []byte, series, fold int) *cut {
	if c.sizeBytes > maxCutBytes {
		c.forgetAll()
		c.slotCount = max(c.slotCount/2, 1)
	}
	if c.slots == nil {
		c.slots = make([]cutSlot, c.slotCount)
	}
	slot := c.slotOf(key)
	if !bytes.Equal(slot.key, key) {
		c.sizeBytes -= cap(slot.key)
		slot.key = append(slot.key[:0], key...)
		c.sizeBytes += cap(slot.key)
		slot.forget(allSeries)
	}
	for len(slot.bySeries) <= series {
		slot.bySeries = append(slot.bySeries, nil)
	}
	ofSeries := &slot.bySeries[series]
	for len(*ofSeries) <= fold {
		*ofSeries = append(*ofSeries, cut{})
		c.sizeBytes += cutOverheadBytes
	}
	return &(*ofSeries)[fold]
}

// forget is called when a tree changes, which a rollback would do again.
func (c *cuts) forget(key []byte, series int) {
	c.store.OnRollback(c.forgetAll)
	if c.slots == nil {
		return
	}
	if slot := c.slotOf(key); bytes.Equal(slot.key, key) {
		slot.forget(series)
	}
}

func (s *cutSlot) forget(series int) {
	for number, ofSeries := range s.bySeries {
		if series == number || series == allSeries {
			for i := range ofSeries {
				ofSeries[i].after = bound{}
			}
		}
	}
}
