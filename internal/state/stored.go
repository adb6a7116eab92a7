package state

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/state/memtable"
	"example.com/garnish/internal/state/segment"
)

// stored is what a region has beneath its table.
type stored struct {
	flush  *flush   // nil unless a table is being flushed
	layers []*layer // oldest first
	merges []*merge

	// The row that was last asked about, and the layers that may have it, newest first.
	// A step mostly uses one key several times in a row.
	row      []byte
	rowKnown bool
	holders  []*layer
}

// A layer is a segment in its place in a region.
type layer struct {
	*segment.Segment
	number  uint64
	probe   *segment.Cursor // for lookups and scans
	front   *segment.Cursor // of timers: all before it are gone, and need no tombstones
	stamp   uint32          // see undoLog
	merging bool
}

// newLayer takes, for timers, the least key that is not gone.
func (r *region) newLayer(seg *segment.Segment, number uint64, floor []byte) *layer {
	l := &layer{Segment: seg, number: number, probe: seg.NewCursor(&r.store.summaries)}
	if r.kind == kindTimer {
		l.front = seg.NewCursor(nil)
		l.front.Seek(floor, nil)
		r.store.fail(l.front.Err())
		r.front.extendTo(seg.Last)
	}
	return l
}

// isEmpty reports that nothing is left in the layer.
func (l *layer) isEmpty() bool { return l.Records == 0 || l.front != nil && !l.front.Valid }

// floor returns a key before which all in the layer are gone.
func (l *layer) floor() []byte {
	switch {
	case l.front == nil:
		return nil
	case !l.front.Valid:
		return append(slices.Clone(l.Last), 0)
	}
	return slices.Clone(l.front.Key)
}

// seek returns the first record from a key on, if it starts with prefix. It is valid until the next.
func (l *layer) seek(s *Store, from, prefix []byte) (key, value []byte) {
	if l.isEmpty() {
		return nil, nil
	}
	at := l.probe
	if l.front != nil && bytes.Compare(from, l.front.Key) <= 0 {
		at = l.front
	} else if !at.Seek(from, prefix) {
		s.fail(at.Err())
		return nil, nil
	}
	if !bytes.HasPrefix(at.Key, prefix) {
		return nil, nil
	}
	return at.Key, at.Value
}

// replaceLayers has the files of the old ones go with the next commit.
func (r *region) replaceLayers(from, to int, with ...*layer) {
	s := r.store
	for _, l := range r.layers[from:to] {
		s.summaries.Forget(l.Segment)
		s.obsolete = append(s.obsolete, l.Segment)
	}
	r.layers = slices.Replace(r.layers, from, to, with...)
	r.rowKnown = false
	r.front.first = head{}
	s.manifestDue = true
}

// dropStored lets go of all that the region has stored.
func (r *region) dropStored() {
	if r.flush != nil {
		r.store.abandon(r.flush.job)
		r.endFlush()
	}
	for _, m := range r.merges {
		r.store.abandon(m.job)
	}
	r.merges = nil
	if len(r.layers) > 0 {
		r.replaceLayers(0, len(r.layers))
	}
}

// mayStoreRow reports false if no key of a row is stored. It reads no block.
func (r *region) mayStoreRow(k hashedKey) bool {
	if r.flush != nil && r.flush.table.Has(k.slot()) {
		return true
	}
	return len(r.layers) > 0 && len(r.holdersOf(k)) > 0
}

func (r *region) holdersOf(k hashedKey) []*layer {
	row := k.row()
	if r.rowKnown && bytes.Equal(row, r.row) {
		return r.holders
	}
	r.row = append(r.row[:0], row...)
	r.rowKnown = true
	r.holders = r.holders[:0]
	for _, l := range slices.Backward(r.layers) {
		if r.store.answer(l.MayHaveRow(row, k.hash, &r.store.summaries)) {
			r.holders = append(r.holders, l)
		}
	}
	return r.holders
}

// answer returns a segment's, and takes over its error.
func (s *Store) answer(yes bool, err error) bool {
	if err != nil {
		s.fail(err)
	}
	return yes
}

// warmStored announces a call of mayStoreRow.
func (r *region) warmStored(k hashedKey) {
	if r.flush != nil {
		r.flush.table.WarmSlot(k.slot())
	}
	for _, l := range r.layers {
		l.Warm(k.row(), k.hash)
	}
}

// storedValue returns nil if there is none. It is valid until the region's next read.
func (r *region) storedValue(k hashedKey) []byte {
	if r.flush != nil {
		if id := r.flush.table.Find(k.slot(), k.key); id != memtable.None {
			return valueIn(r.flush.table, r.flush.table.At(id))
		}
	}
	for _, l := range r.holdersOf(k) {
		if k.rowLen < len(k.key) && !r.store.answer(l.MayHaveKey(k.key, k.wholeHash(), &r.store.summaries)) {
			continue
		}
		if key, value := l.seek(r.store, k.key, k.key); key != nil && len(key) == len(k.key) {
			return value
		}
	}
	return nil
}
