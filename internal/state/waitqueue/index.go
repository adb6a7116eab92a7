package waitqueue

import (
	"cmp"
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
)

type index struct {
	runs      []run // stored, in order
	thinned   bool  // one of them should be pruned
	open      [buckets][]byte
	openFrom  Position
	openBytes int
	openCount int64
	openOrder order
	// Items before foreignTo have needs made under another scheme.
	foreignTo Position
}

// run is the stored index of the items from one position to before another.
type run struct {
	from, to      Position
	count, stored int64 // its items now, and when it was written
	order         order
}

func (r *run) thin() bool { return r.count*8 < r.stored }

// hashKey is part of the stored format.
func hashKey(way int, key []byte) (bucket uint8, tag uint16) {
	hash := xxhash.Sum64(key) + uint64(way)<<8
	return uint8(hash), uint16(hash >> 8)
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
	if r := x.runFrom(p); r != nil {
		r.count += delta
		x.thinned = x.thinned || r.thin()
	}
}

// runFrom returns the first stored run that ends after p, or nil.
func (x *index) runFrom(p Position) *run {
	at, _ := slices.BinarySearchFunc(x.runs, p+1, func(r run, end Position) int { return cmp.Compare(r.to, end) })
	if at == len(x.runs) {
		return nil
	}
	return &x.runs[at]
}

// bucket returns entries of a run, or if that is nil of the open one.
func (q *Queue) bucket(stored *run, b int) []byte {
	if stored == nil {
		return q.index.open[b]
	}
	return q.local.Get(q.bucketPiece(stored, b))
}

func (q *Queue) tidyIndex() {
	x := &q.index
	if x.openBytes >= runBytes {
		x.openBytes = 0
		x.openOrder = order{}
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
		x.runs = slices.DeleteFunc(x.runs, func(r run) bool { return r.count == 0 })
		x.thinned = false
	}
}

func (q *Queue) sealRun() {
	x := &q.index
	r := run{from: x.openFrom, to: q.tail().next(), count: x.openCount, stored: x.openCount}
	for b, entries := range x.open {
		if len(entries) > 0 {
			q.local.Set(q.bucketPiece(&r, b), entries)
		}
		x.open[b] = entries[:0]
		if cap(entries) > 4*runBytes/buckets {
			x.open[b] = nil
		}
	}
	x.runs = append(x.runs, r)
	x.openFrom = r.to
	x.openBytes = 0
	x.openCount = 0
}

// pruneRun writes a run again without the items that have left. Like a page, it
// is left alone while it may be about to lose the rest.
func (q *Queue) pruneRun(r *run) {
	if p, ok := q.oldestWoken(); ok && p < r.to && r.count > 0 {
		return
	}
	for b := range buckets {
		q.buffer = q.buffer[:0]
		if r.count > 0 {
			q.buffer = q.appendLive(q.buffer, q.local.Get(q.bucketPiece(r, b)))
		}
		if len(q.buffer) == 0 {
			q.local.Delete(q.bucketPiece(r, b))
		} else {
			q.local.Set(q.bucketPiece(r, b), q.buffer)
		}
	}
	r.stored = r.count
	r.order = order{}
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
