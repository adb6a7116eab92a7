package state

import (
	"bytes"

	"github.com/RaduBerinde/btreemap"
)

// An order holds the cached entries of one region that have a value, sorted by
// key. A region gets one when it is first read in order, so state that is only
// looked up does not pay for it.
type order struct {
	cache *cache
	tree  *btreemap.BTreeMap[entryID, struct{}]
	probe []byte // the key for which noEntry stands during a search
}

func newOrder(c *cache, r *region) *order {
	o := &order{cache: c}
	o.tree = btreemap.New[entryID, struct{}](32, func(a, b entryID) int {
		return bytes.Compare(o.key(a), o.key(b))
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

func (o *order) insert(id entryID) { o.tree.ReplaceOrInsert(id, struct{}{}) }
func (o *order) delete(id entryID) { o.tree.Delete(id) }
func (o *order) clear()            { o.tree.Clear(true) }

// first returns the entry with the least key in [from, limit), or nil.
func (o *order) first(from, limit []byte) *entry {
	o.probe = from
	found := noEntry
	o.tree.AscendFunc(btreemap.GE(noEntry), btreemap.Max[entryID](), func(id entryID, _ struct{}) bool {
		found = id
		return false
	})
	if found == noEntry || bytes.Compare(o.key(found), limit) >= 0 {
		return nil
	}
	return o.cache.at(found)
}
