package state

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// A reader fetches little at first, since many scans stop early, and twice as
// much each time after.
const (
	firstFetchBytes = 512
	maxFetchBytes   = 64 << 10
)

// A reader goes forward through a range of Pebble, a few records at a time,
// and leaves out those that the cache has deleted. It resumes by seeking to its
// cursor, so it does not step again over the tombstones behind it.
type reader struct {
	store      *Store
	cursor     []byte // where the next fetch starts
	limit      []byte
	data       []byte // the fetched keys and values
	records    []record
	next       int // the first record not yet passed
	fetchBytes int
}

// A record is a key and a value in a reader's data.
type record struct{ start, keyEnd, end int }

// seek forgets what was fetched, and goes on from the given key.
func (r *reader) seek(from []byte) {
	r.cursor = append(r.cursor[:0], from...)
	r.records, r.next, r.fetchBytes = r.records[:0], 0, firstFetchBytes
}

// position is a key below which everything has been passed.
func (r *reader) position() []byte {
	if r.next == len(r.records) {
		return r.cursor
	}
	return r.data[r.records[r.next].start:r.records[r.next].keyEnd]
}

// first passes the records below from, and returns the next, or a nil key.
func (r *reader) first(from []byte) (key, value []byte) {
	cache := &r.store.cache
	for r.next < len(r.records) || r.fetch(from) {
		at := r.records[r.next]
		key = r.data[at.start:at.keyEnd:at.keyEnd]
		if bytes.Compare(key, from) >= 0 {
			if id := cache.find(key); id == noEntry || cache.at(id).now != absent {
				return key, r.data[at.keyEnd:at.end:at.end]
			}
		}
		r.next++
	}
	return nil, nil
}

func (r *reader) fetch(from []byte) bool {
	if bytes.Compare(r.cursor, from) < 0 {
		r.cursor = append(r.cursor[:0], from...)
	}
	if r.store.err != nil || bytes.Compare(r.cursor, r.limit) >= 0 {
		return false
	}
	r.data, r.records, r.next = r.data[:0], r.records[:0], 0
	r.store.fail(r.store.db.view(r.cursor, r.limit, func(it *pebble.Iterator) {
		for valid := it.SeekGE(r.cursor); valid; valid = it.Next() {
			value, err := it.ValueAndErr()
			if err != nil {
				r.store.fail(err)
				return
			}
			start := len(r.data)
			r.data = append(append(r.data, it.Key()...), value...)
			r.records = append(r.records, record{start, len(r.data) - len(value), len(r.data)})
			if len(r.data) >= r.fetchBytes {
				return
			}
		}
	}))
	if len(r.data) < r.fetchBytes {
		r.cursor = append(r.cursor[:0], r.limit...)
	} else {
		last := r.records[len(r.records)-1]
		r.cursor = append(append(r.cursor[:0], r.data[last.start:last.keyEnd]...), 0)
	}
	r.fetchBytes = min(2*r.fetchBytes, maxFetchBytes)
	return len(r.records) > 0
}

// first returns the least key with a value from the given key up to the
// reader's limit, in the cache or in Pebble. The key is nil if there is none.
func (r *region) first(disk *reader, from []byte) (key, value []byte) {
	if r.order == nil {
		r.order = newOrder(&r.store.cache, r)
	}
	if !r.complete {
		key, value = disk.first(from)
	}
	if r.store.err != nil {
		return nil, nil
	}
	if e := r.order.first(from, disk.limit); e != nil && (key == nil || bytes.Compare(e.key(), key) <= 0) {
		return e.key(), e.value()
	}
	return key, value
}

// A scan goes through the keys with a prefix. It remembers only a position
// and searches from there at each step, so the store may change meanwhile.
type scan struct {
	region *region
	disk   reader
	from   []byte
	epoch  uint64 // of what the reader has fetched
}

// scan starts at the stored key from, and covers the keys that share its first
// prefixLen bytes. It must be closed.
func (r *region) scan(from []byte, prefixLen int) *scan {
	s := r.store
	var c *scan
	if last := len(s.idleScans) - 1; last >= 0 {
		c, s.idleScans = s.idleScans[last], s.idleScans[:last]
	} else {
		c = &scan{disk: reader{store: s}}
	}
	c.region, c.epoch = r, s.epoch
	c.from = append(c.from[:0], from...)
	c.disk.limit = appendLimit(c.disk.limit[:0], from[:prefixLen])
	c.disk.seek(from)
	return c
}

// next returns the next stored key, or nil. Both results are valid until the
// next step.
func (c *scan) next() (key, value []byte) {
	if epoch := c.region.store.epoch; c.epoch != epoch {
		c.epoch = epoch
		c.disk.seek(c.from)
	}
	key, value = c.region.first(&c.disk, c.from)
	if key == nil {
		return nil, nil
	}
	c.from = append(append(c.from[:0], key...), 0)
	return c.from[:len(key):len(key)], value
}

// skip passes all keys with a prefix, which may be part of the last key.
func (c *scan) skip(prefix []byte) { c.from = appendLimit(c.from[:0], prefix) }

func (c *scan) close() {
	s := c.region.store
	s.idleScans = append(s.idleScans, c)
}

// pieces yields what follows the first prefixLen bytes of each key that shares
// them with from, starting there.
func (r *region) pieces(from []byte, prefixLen int, yield func(piece, value []byte) bool) {
	c := r.scan(from, prefixLen)
	defer c.close()
	for {
		key, value := c.next()
		if key == nil || !yield(key[prefixLen:], value) {
			return
		}
	}
}
