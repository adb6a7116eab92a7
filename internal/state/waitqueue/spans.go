package waitqueue

import (
	"bytes"
	"slices"
	"sort"
)

// A row that matches by network, prefix or range concerns a span of keys, which no
// hash leads to. So a run that has been read through several times for spans is
// sorted, and from then on searched. That order is in memory only.
const (
	// readsPerSort is about how many readings of a run cost what sorting it does.
	readsPerSort = 4
	// maxSortedNeeds bounds a queue's memory for orders, at 4 bytes each. Further runs are read through.
	maxSortedNeeds = 4 << 20
)

// An Axis is one of the orders that the keys of a way can be put in.
type Axis struct{ Way, Domain int }

// Locator appends the point that a key has in a domain, if it has one there.
type Locator func(dst, key []byte, domain int) (point []byte, ok bool)

// span holds the points from one to another, and those that start with the latter.
type span struct{ from, to []byte }

func (s span) endsBefore(point []byte) bool {
	return bytes.Compare(s.to, point[:min(len(point), len(s.to))]) < 0
}

// AddSpan adds the keys whose points on an axis are not less than from, and are less
// than to or start with it. Locate must be set. It copies its arguments.
func (c *Changes) AddSpan(axis Axis, from, to []byte) {
	if c.spans == nil {
		c.spans = map[Axis][]span{}
	}
	c.spans[axis] = append(c.spans[axis], span{bytes.Clone(from), bytes.Clone(to)})
}

func (c *Changes) sortSpans() {
	for _, spans := range c.spans {
		slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(a.from, b.from) })
	}
}

// entryRef is an entry's bucket, in the top byte, and its offset there.
type entryRef uint32

const refOffsetBits = 24

// order has the entries of a run, or those that the open one had, by their points.
// The zero value has none.
type order struct {
	axes      map[Axis][]entryRef
	covered   *[buckets]int // how many bytes of each bucket are in axes; nil for none
	readBytes int           // of entries that are not, since the last sort
}

func (o *order) has(spans map[Axis][]span) bool {
	for axis := range spans {
		if _, ok := o.axes[axis]; !ok {
			return false
		}
	}
	return true
}

func (o *order) len() (count int) {
	for _, refs := range o.axes {
		count += len(refs)
	}
	return count
}

// runReader reads each bucket of a run from the store only once.
type runReader struct {
	queue   *Queue
	stored  *run // nil for the open run
	buckets [buckets][]byte
}

func (r *runReader) bucket(b int) []byte {
	if r.buckets[b] == nil {
		r.buckets[b] = r.queue.bucket(r.stored, b)
	}
	return r.buckets[b]
}

// recheckSpans judges the needs of a run, or if that is nil of the open one, that lie in the changed spans.
func (q *Queue) recheckSpans(stored *run) error {
	o := &q.index.openOrder
	if stored != nil {
		o = &stored.order
	}
	r := &runReader{queue: q, stored: stored}
	if !o.has(q.recheck.changes.spans) {
		o.covered = nil
	}
	if o.covered != nil {
		if err := q.searchSpans(r, o); err != nil || stored != nil {
			return err
		}
	}
	allBytes := 0
	for b := range buckets {
		entries := r.bucket(b)
		allBytes += len(entries)
		if o.covered != nil {
			entries = entries[o.covered[b]:]
		}
		o.readBytes += len(entries)
		if err := q.recheckBucket(entries, nil); err != nil {
			return err
		}
	}
	if o.readBytes > 0 && o.readBytes >= readsPerSort*allBytes {
		q.sortRun(r, o)
	}
	return nil
}

func (q *Queue) searchSpans(r *runReader, o *order) error {
	c := &q.recheck
	for axis, spans := range c.changes.spans {
		pointOf := func(ref entryRef) []byte {
			_, need := r.entryAt(ref)
			q.buffer, _ = c.changes.Locate(q.buffer[:0], need.Key, axis.Domain)
			return q.buffer
		}
		refs := o.axes[axis] // those that no span has passed yet
		for _, s := range spans {
			refs = refs[sort.Search(len(refs), func(i int) bool { return bytes.Compare(pointOf(refs[i]), s.from) >= 0 }):]
			for ; len(refs) > 0 && !s.endsBefore(pointOf(refs[0])); refs = refs[1:] {
				if err := q.ask(r.entryAt(refs[0])); err != nil {
					return err
				}
			}
		}
	}
	return q.wakeMet()
}

func (r *runReader) entryAt(ref entryRef) (Position, Need) {
	entries := r.bucket(int(ref >> refOffsetBits))
	p, encoded, _, whole := cutEntry(entries[min(int(ref%(1<<refOffsetBits)), len(entries)):])
	need, _, ok := cutNeed(encoded)
	if !whole || !ok {
		r.queue.fail(errDamaged)
	}
	return p, need
}

// sortRun sorts a run on the axes that it has been sorted on, and those of the changes.
func (q *Queue) sortRun(r *runReader, o *order) {
	axes := map[Axis][]entryRef{}
	for axis := range o.axes {
		axes[axis] = nil
	}
	for axis := range q.recheck.changes.spans {
		axes[axis] = nil
	}
	*o = order{}
	if q.index.sortedNeeds() >= maxSortedNeeds {
		return
	}
	covered := new([buckets]int)
	for b := range covered {
		covered[b] = len(r.bucket(b))
	}
	if slices.Max(covered[:]) >= 1<<refOffsetBits {
		return
	}
	for axis := range axes {
		axes[axis] = q.sortAxis(r, axis)
	}
	*o = order{axes: axes, covered: covered}
}

func (x *index) sortedNeeds() int {
	count := x.openOrder.len()
	for i := range x.runs {
		count += x.runs[i].order.len()
	}
	return count
}

func (q *Queue) sortAxis(r *runReader, axis Axis) []entryRef {
	type located struct {
		ref        entryRef
		start, end int // in points
	}
	var list []located
	var points []byte
	for b := range buckets {
		all := r.bucket(b)
		for entries := all; len(entries) > 0; {
			ref := entryRef(b<<refOffsetBits | (len(all) - len(entries)))
			var encoded []byte
			_, encoded, entries, _ = cutEntry(entries) // they have just been read through
			need, _, _ := cutNeed(encoded)
			if need.Way != axis.Way {
				continue
			}
			start, ok := len(points), false
			points, ok = q.recheck.changes.Locate(points, need.Key, axis.Domain)
			if ok {
				list = append(list, located{ref, start, len(points)})
			}
		}
	}
	slices.SortFunc(list, func(a, b located) int {
		return bytes.Compare(points[a.start:a.end], points[b.start:b.end])
	})
	refs := make([]entryRef, len(list))
	for i := range list {
		refs[i] = list[i].ref
	}
	return refs
}
