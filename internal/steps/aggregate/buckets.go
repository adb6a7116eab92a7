package aggregate

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// Buckets keeps a Set's results so far in a step's state. A bucket is a window
// or a part of one. It is named by bytes of the step's choice, and owns every
// piece of its key that starts with them, so no name may start another:
//
//	name                               a Summary for each aggregate
//	name aggregate(2) value            a value of distinct
//	name aggregate(2) time(8) rank(8)  an element of list
//
// What is stored fits only the Set that stored it. Buckets remembers nothing
// outside the store, and is for one goroutine.
type Buckets struct {
	set       Set
	space     *state.Space
	summaries []Summary
	piece     []byte
	stored    []byte
}

// NewBuckets returns the buckets in a space.
func NewBuckets(set Set, space *state.Space) *Buckets {
	return &Buckets{set: set, space: space, summaries: make([]Summary, len(set))}
}

// Has reports whether anything has been added to a bucket.
func (b *Buckets) Has(key, name []byte) bool { return b.space.Get(key, name) != nil }

// Add adds what Set.Read returned for an event at some time.
func (b *Buckets) Add(key, name []byte, at event.Time, operands []byte) {
	b.load(key, name)
	for i := range b.set {
		var operand []byte
		operand, operands = wire.CutField(operands)
		if operand != nil {
			b.add(key, name, i, at, operand)
		}
	}
	b.save(key, name)
}

func (b *Buckets) add(key, name []byte, i int, at event.Time, operand []byte) {
	f, summary := b.set[i].Function, &b.summaries[i]
	switch f {
	case Distinct:
		b.piece = append(appendPrefix(b.piece[:0], name, i), operand...)
		if b.space.Get(key, b.piece) != nil {
			return
		}
		b.space.Set(key, b.piece, nil)
	case List:
		b.piece = binary.BigEndian.AppendUint64(wire.AppendOrdered(appendPrefix(b.piece[:0], name, i), at), uint64(summary.count))
		b.space.Set(key, b.piece, operand)
	}
	summary.Add(f, b.set[i].zone, at, operand)
}

// Merge moves one bucket's content into another. Its cost grows with the
// distinct values and list elements of from, so that should be the smaller.
func (b *Buckets) Merge(key, into, from []byte) {
	b.load(key, into)
	stored := b.space.Get(key, from)
	for i := range b.set {
		f := b.set[i].Function
		if f != Distinct && f != List {
			stored = b.summaries[i].Merge(f, b.set[i].zone, stored)
			continue
		}
		stored = new(Summary).Merge(f, b.set[i].zone, stored)
		for rest, value := range b.pieces(key, from, i) {
			if f == Distinct {
				b.add(key, into, i, event.NoTime, rest)
			} else {
				b.add(key, into, i, wire.ReadOrdered[event.Time](rest), value)
			}
		}
	}
	b.save(key, into)
	b.Delete(key, from)
}

// Delete empties a bucket.
func (b *Buckets) Delete(key, name []byte) { b.DeleteSome(key, name, nil, math.MaxInt) }

// DeleteSome deletes a bucket's results and, from a place on, at most so many of its values.
// If any are left, it returns the place to go on from, and the bucket must not be used until none is.
func (b *Buckets) DeleteSome(key, name, from []byte, limit int) (next []byte) {
	b.space.Delete(key, name)
	if b.set.Small() {
		return nil
	}
	for rest := range b.space.PiecesWithin(key, slices.Concat(name, from), len(name)) {
		limit--
		if limit < 0 {
			return slices.Clone(rest)
		}
		b.piece = append(append(b.piece[:0], name...), rest...)
		b.space.Delete(key, b.piece)
	}
	return nil
}

// AppendMembers appends a bucket's results to the JSON object that is open in dst.
func (b *Buckets) AppendMembers(dst, key, name []byte) []byte {
	b.load(key, name)
	for i := range b.set {
		dst = event.AppendMember(dst, b.set[i].Label, nil)
		switch f, summary := b.set[i].Function, &b.summaries[i]; {
		case f == Distinct:
			dst = summary.AppendJSON(Count, dst)
		case f == List && summary.count > 0:
			dst = append(dst, '[')
			for _, value := range b.pieces(key, name, i) {
				dst = append(append(dst, value...), ',')
			}
			dst[len(dst)-1] = ']'
		default:
			dst = summary.AppendJSON(f, dst)
		}
	}
	return dst
}

func (b *Buckets) load(key, name []byte) {
	clear(b.summaries)
	stored := b.space.Get(key, name)
	for i := range b.set {
		stored = b.summaries[i].Merge(b.set[i].Function, b.set[i].zone, stored)
	}
}

func (b *Buckets) save(key, name []byte) {
	b.stored = b.stored[:0]
	for i := range b.set {
		b.stored = b.summaries[i].AppendStored(b.set[i].Function, b.stored)
	}
	b.space.Set(key, name, b.stored)
}

// pieces yields an aggregate's pieces in a bucket, less their common prefix.
func (b *Buckets) pieces(key, name []byte, i int) iter.Seq2[[]byte, []byte] {
	prefix := appendPrefix(nil, name, i)
	return b.space.PiecesWithin(key, prefix, len(prefix))
}

func appendPrefix(dst, name []byte, aggregate int) []byte {
	return binary.BigEndian.AppendUint16(append(dst, name...), uint16(aggregate))
}
