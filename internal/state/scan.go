package state

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/state/memtable"
)

// A scan goes through the keys with a prefix. It remembers only a position
// and searches from there at each step, so the store may change meanwhile.
type scan struct {
	region *region
	at     hashedKey // where it goes on
	inRow  bool      // the prefix has all of that key's row
	prefix []byte

	key, value []byte // the least that the present step has found
	stored     bool   // they are in a layer
	start      []byte // where that step began
	copied     []byte
}

func (r *region) newScan(from []byte, prefixLen int) *scan {
	s := r.store
	var c *scan
	if last := len(s.idleScans) - 1; last >= 0 {
		c, s.idleScans = s.idleScans[last], s.idleScans[:last]
	} else {
		c = new(scan)
	}
	c.region = r
	c.at.key = append(c.at.key[:0], from...)
	c.prefix = append(c.prefix[:0], from[:prefixLen]...)
	return c
}

// scanAll covers the region from a stored key on. The scan must be closed.
func (r *region) scanAll(from []byte) *scan {
	c := r.newScan(from, 0)
	c.inRow = false
	return c
}

// scanRow covers the keys from one on that share its first prefixLen bytes, among which is its row.
func (r *region) scanRow(from hashedKey, prefixLen int) *scan {
	c := r.newScan(from.key, prefixLen)
	c.at.rowLen, c.at.hash = from.rowLen, from.hash
	c.inRow = true
	return c
}

func (c *scan) close() {
	s := c.region.store
	c.key, c.value = nil, nil
	s.idleScans = append(s.idleScans, c)
}

// next returns the next stored key, or nil. Both results are valid until the next
// step, and the value no longer than one from get.
func (c *scan) next() (key, value []byte) {
	skipped := c.skipGaps()
	tombstones := 0
	for ; c.search() && c.value == nil; tombstones++ {
		if tombstones == 0 {
			c.start = append(c.start[:0], c.at.key...)
		}
		c.pass()
	}
	c.noteTombstones(tombstones, skipped)
	if c.key == nil {
		return nil, nil
	}
	c.pass()
	if c.stored {
		c.copied = append(slices.Grow(c.copied[:0], 1), c.value...)
		c.value = slices.Clip(c.copied)
	}
	return slices.Clip(c.at.key[:len(c.key)]), c.value
}

func (c *scan) pass() { c.at.key = append(append(c.at.key[:0], c.key...), 0) }

// search finds the least key from the scan's position on, and reports whether there is any.
func (c *scan) search() bool {
	c.key = nil
	switch {
	case c.region.store.err != nil:
	case c.inRow:
		c.searchRow()
	default:
		c.searchAll()
	}
	if c.region.store.err != nil {
		c.key = nil
	}
	return c.key != nil
}

func (c *scan) searchRow() {
	r := c.region
	c.offerEntry(r.table, r.table.Ceiling(c.at.slot(), c.at.key))
	if r.flush != nil {
		c.offerEntry(r.flush.table, r.flush.table.Ceiling(c.at.slot(), c.at.key))
	}
	if len(r.layers) == 0 {
		return
	}
	for _, l := range r.holdersOf(c.at) {
		c.offerStored(l)
	}
}

func (c *scan) searchAll() {
	r := c.region
	if r.kind != kindTimer { // only timers are kept in order
		r.awaitFlush()
	}
	r.scanned = true
	c.offerEntry(r.table, r.table.Seek(c.at.key))
	if r.flush != nil {
		c.offerEntry(r.flush.table, r.flush.table.Seek(c.at.key))
	}
	for _, l := range slices.Backward(r.layers) {
		c.offerStored(l)
	}
}

// precedes is asked of the newest candidate first, so that it wins a tie.
func (c *scan) precedes(key []byte) bool { return c.key == nil || bytes.Compare(key, c.key) < 0 }

func (c *scan) offerEntry(table *memtable.Table, id memtable.ID) {
	if id == memtable.None {
		return
	}
	e := table.At(id)
	key := table.Key(e)
	if !bytes.HasPrefix(key, c.prefix) || !c.precedes(key) {
		return
	}
	c.key, c.value, c.stored = key, valueIn(table, e), false
}

func (c *scan) offerStored(l *layer) {
	if key, value := l.seek(c.region.store, c.at.key, c.prefix); key != nil && c.precedes(key) {
		c.key, c.value, c.stored = key, value, true
	}
}

// skipRow passes the rest of a row of keyed state, which may be part of the last key.
func (c *scan) skipRow(row []byte) { c.at.key = appendRowLimit(c.at.key[:0], row) }

// pieces yields what follows the first prefixLen bytes of each key that shares
// them with from, starting there.
func (r *region) pieces(from hashedKey, prefixLen int, yield func(piece, value []byte) bool) {
	c := r.scanRow(from, prefixLen)
	defer c.close()
	for {
		key, value := c.next()
		if key == nil || !yield(key[prefixLen:], value) {
			return
		}
	}
}
