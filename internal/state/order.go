package state

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/RaduBerinde/btreemap"
)

// An order holds the cached entries of one region that have a value, sorted by
// key. A region gets one when it is first read in order, so state that is only
// looked up does not pay for it.
type order struct {
	cache       *cache
	tree        *btreemap.BTreeMap[rank, struct{}]
	prefixBytes int    // that all the region's keys share
	probe       []byte // the key for which noEntry stands during a search
}

// A rank is an entry with the 16 bytes that follow the prefix of its key. They
// settle most comparisons, which then need not reach into memory for the entry.
type rank struct {
	high, low uint64
	id        entryID
}

func newOrder(c *cache, r *region) *order {
	o := &order{cache: c, prefixBytes: len(r.prefix)}
	o.tree = btreemap.New[rank, struct{}](16, func(a, b rank) int {
		switch {
		case a.high != b.high:
			return cmp.Compare(a.high, b.high)
		case a.low != b.low:
			return cmp.Compare(a.low, b.low)
		}
		return bytes.Compare(o.key(a.id), o.key(b.id))
	})
	for id, e := range c.all() {
		if e.region == r && e.now == present {
			o.insert(id)
		}
	}
	return o
}

func (o *order) key(id entryID) []byte {
	if id == noEntry {
		return o.probe
	}
	return o.cache.at(id).key()
}

func (o *order) rank(id entryID) rank {
	var start [16]byte
	copy(start[:], o.key(id)[o.prefixBytes:])
	return rank{high: binary.BigEndian.Uint64(start[:]), low: binary.BigEndian.Uint64(start[8:]), id: id}
}

func (o *order) insert(id entryID) { o.tree.ReplaceOrInsert(o.rank(id), struct{}{}) }
func (o *order) delete(id entryID) { o.tree.Delete(o.rank(id)) }
func (o *order) clear()            { o.tree.Clear(true) }

// first returns the entry with the least key in [from, limit), or nil. From
// starts with the region's prefix.
func (o *order) first(from, limit []byte) *entry {
	smallest, _, found := o.tree.Min()
	if found && len(from) > o.prefixBytes {
		o.probe, found = from, false
		o.tree.AscendFunc(btreemap.GE(o.rank(noEntry)), btreemap.Max[rank](), func(next rank, _ struct{}) bool {
			smallest, found = next, true
			return false
		})
	}
	if !found || bytes.Compare(o.key(smallest.id), limit) >= 0 {
		return nil
	}
	return o.cache.at(smallest.id)
}
