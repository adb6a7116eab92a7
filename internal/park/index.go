package park

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// The index lists every need with its item's position. It is cut by position
// into runs, and each run by the hash of the need's key into buckets. One
// changed key costs a bucket of each run; any number cost no more than reading
// the index, which is a small part of the queue. The last run is in memory only,
// and is made again from the pages when the queue is opened.
const (
	buckets = 256
	// runBytes makes buckets big enough for the store to keep out of compactions.
	runBytes = 3 << 20
	// askedAtOnce lets a table overlap the cache misses of its lookups.
	askedAtOnce = 256
)

type index struct {
	runs      []run // stored, in order
	thinned   bool  // one of them should be pruned
	open      [buckets][]byte
	openFrom  Position
	openBytes int
	openCount int64
	// Items before foreignTo have needs made under another scheme.
	foreignTo Position

	needs     []Need
	positions []Position // of the needs' items
	met       [askedAtOnce]bool
}

// run is the stored index of the items from one position to before another.
type run struct {
	from, to      Position
	count, stored int64 // its items now, and when it was written
}

func (r *run) thin() bool { return r.count*8 < r.stored }

// hashKey is part of the stored format.
func hashKey(way int, key []byte) (bucket uint8, tag uint16) {
	hash := xxhash.Sum64(key) + uint64(way)<<8
	return uint8(hash), uint16(hash >> 8)
}

func (x *index) clear() {
	*x = index{needs: x.needs, positions: x.positions}
}

func (x *index) add(p Position, need Need, encoded []byte) {
	bucket, tag := hashKey(need.Way, need.Key)
	before := len(x.open[bucket])
	x.open[bucket] = appendEntry(x.open[bucket], tag, p, encoded)
	x.openBytes += len(x.open[bucket]) - before
}

// count notes that the item at p has come or gone.
func (x *index) count(p Position, delta int64) {
	if p >= x.openFrom {
		x.openCount += delta
		return
	}
	at, _ := slices.BinarySearchFunc(x.runs, p+1, func(r run, end Position) int { return cmp.Compare(r.to, end) })
	if at < len(x.runs) {
		x.runs[at].count += delta
		x.thinned = x.thinned || x.runs[at].thin()
	}
}

func (q *Queue) tidyIndex() {
	x := &q.index
	if x.openBytes >= runBytes {
		x.openBytes = 0
		for b, entries := range x.open {
			x.open[b] = q.appendLive(nil, entries)
			x.openBytes += len(x.open[b])
		}
		if x.openBytes >= runBytes/2 {
			q.sealRun()
		}
	}
	if x.thinned {
		for i := range x.runs {
			if x.runs[i].thin() {
				q.pruneRun(&x.runs[i])
			}
		}
		x.runs, x.thinned = slices.DeleteFunc(x.runs, func(r run) bool { return r.count == 0 }), false
	}
}

func (q *Queue) sealRun() {
	x := &q.index
	r := run{from: x.openFrom, to: q.tail().next(), count: x.openCount, stored: x.openCount}
	for b, entries := range x.open {
		if len(entries) > 0 {
			q.local.Set(q.bucketPiece(&r, b), entries)
		}
		if x.open[b] = entries[:0]; cap(entries) > 4*runBytes/buckets {
			x.open[b] = nil
		}
	}
	x.runs, x.openFrom, x.openBytes, x.openCount = append(x.runs, r), r.to, 0, 0
}

// pruneRun writes a run again without the items that have left. Like a page, it
// is left alone while it may be about to lose the rest.
func (q *Queue) pruneRun(r *run) {
	if p, ok := q.Woken(); ok && p < r.to && r.count > 0 {
		return
	}
	for b := range buckets {
		if q.buffer = q.buffer[:0]; r.count > 0 {
			q.buffer = q.appendLive(q.buffer, q.local.Get(q.bucketPiece(r, b)))
		}
		if len(q.buffer) == 0 {
			q.local.Delete(q.bucketPiece(r, b))
		} else {
			q.local.Set(q.bucketPiece(r, b), q.buffer)
		}
	}
	r.stored = r.count
}

func (q *Queue) appendLive(dst, entries []byte) []byte {
	dst = slices.Grow(dst, len(entries))
	for len(entries) > 0 {
		p, _, rest, ok := cutEntry(entries)
		if !ok {
			q.fail(errDamaged)
			break
		}
		if q.has(p) {
			dst = append(dst, entries[:len(entries)-len(rest)]...)
		}
		entries = rest
	}
	return dst
}

// Changes is a set of keys, which may be taken to hold a few more than were
// added. Its memory is bounded. The zero value is empty.
type Changes struct {
	tags [buckets]*tagSet
	used [buckets]bool
}

type tagSet [1 << 16 / 64]uint64

func (s *tagSet) has(tag uint16) bool { return s[tag/64]&(1<<(tag%64)) != 0 }

// Add adds the key of a way.
func (c *Changes) Add(way int, key []byte) {
	bucket, tag := hashKey(way, key)
	if c.tags[bucket] == nil {
		c.tags[bucket] = new(tagSet)
	}
	if !c.used[bucket] {
		c.used[bucket] = true
		clear(c.tags[bucket][:])
	}
	c.tags[bucket][tag/64] |= 1 << (tag % 64)
}

// Reset empties the set.
func (c *Changes) Reset() { clear(c.used[:]) }

// Judge sets met[i] to whether needs[i] is reason to wake its item.
type Judge func(needs []Need, met []bool) error

// Recheck wakes each item that has a need which is among the changes and is
// met. Nil changes stand for every key. It reads no page.
func (q *Queue) Recheck(changes *Changes, judge Judge) error {
	x := &q.index
	for p, ok := q.seek(0, false); ok && p < x.foreignTo; p, ok = q.seek(p+1, false) {
		q.wake(p)
	}
	x.needs, x.positions = x.needs[:0], x.positions[:0]
	for i := range len(x.runs) + 1 {
		for b := range buckets {
			var tags *tagSet
			if changes != nil {
				if tags = changes.tags[b]; !changes.used[b] {
					continue
				}
			}
			entries := x.open[b]
			if i < len(x.runs) {
				entries = q.local.Get(q.bucketPiece(&x.runs[i], b))
			}
			if err := q.recheckBucket(entries, tags, judge); err != nil {
				return err
			}
		}
	}
	return q.Err()
}

func (q *Queue) recheckBucket(entries []byte, tags *tagSet, judge Judge) error {
	x := &q.index
	for len(entries) > 0 {
		p, encoded, rest, ok := cutEntry(entries)
		if ok && (tags == nil || tags.has(binary.LittleEndian.Uint16(entries))) && q.isAsleep(p) {
			var need Need
			need, _, ok = cutNeed(encoded)
			x.needs, x.positions = append(x.needs, need), append(x.positions, p)
		}
		if !ok {
			q.fail(errDamaged)
			return q.Err()
		}
		if entries = rest; len(x.needs) == askedAtOnce || len(x.needs) > 0 && len(entries) == 0 {
			if err := judge(x.needs, x.met[:len(x.needs)]); err != nil {
				return err
			}
			for i, p := range x.positions {
				if x.met[i] {
					q.wake(p)
				}
			}
			x.needs, x.positions = x.needs[:0], x.positions[:0]
		}
	}
	return nil
}
