package aggregate

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// Buckets keeps a Set's results so far in a step's state. A bucket is a window
// or a part of one. It is named by bytes of the step's choice, and owns every
// piece of its key that starts with them, so no name may start another:
//
//	name                               a Summary for each aggregate
//	name aggregate(2) value            a value of distinct, or a hash of approx_distinct
//	name aggregate(2) block(2)         coupons of approx_distinct; see Blocks
//	name aggregate(2) time(8) rank(8)  an element of list
//
// What is stored fits only the Set that stored it. Buckets remembers nothing
// outside the store, and is for one goroutine.
type Buckets struct {
	set   Set
	space *state.Space
	logs  bool // see Retract

	blocks *Blocks

	summaries            []Summary
	piece, place, stored []byte
}

// Entry is an event as a bucket takes it.
type Entry struct {
	At       event.Time
	Operands []byte // as Set.Read returns them
	// Source tells apart the results of an earlier step that have one time, and orders
	// them. It has no zero byte, and counts only where entries can be retracted.
	Source []byte
}

// NewBuckets returns the buckets in a space. Retractable ones keep every entry.
func NewBuckets(set Set, space *state.Space, retractable bool) *Buckets {
	return &Buckets{set: set, space: space, logs: retractable, blocks: NewBlocks(space), summaries: make([]Summary, len(set))}
}

// Small reports whether the summaries are all that a bucket holds.
func (b *Buckets) Small() bool { return !b.logs && b.set.Small() }

// Has reports whether anything has been added to a bucket.
func (b *Buckets) Has(key, name []byte) bool { return b.space.Get(key, name) != nil }

// Add adds an entry.
func (b *Buckets) Add(key, name []byte, e Entry) {
	var place []byte
	if b.logs {
		place = b.log(key, name, e)
	}
	b.load(key, name)
	operands := e.Operands
	for i := range b.set {
		var operand []byte
		operand, operands = wire.CutField(operands)
		if operand != nil {
			b.add(key, name, i, e.At, place, operand)
		}
	}
	b.save(key, name)
}

// add adds one operand to the loaded summaries. Without a place in the log, it comes
// after all others of its time.
func (b *Buckets) add(key, name []byte, i int, at event.Time, place, operand []byte) {
	f, summary := b.set[i].Function, &b.summaries[i]
	switch {
	case f == Distinct:
		b.countValue(key, name, i, operand, 1)
		return
	case f == ApproxDistinct:
		b.countHash(key, name, i, operand, 1)
		b.countCoupon(key, name, i, operand, 1)
		return
	case f == List && place == nil:
		b.place = binary.BigEndian.AppendUint64(wire.AppendOrdered(b.place[:0], at), uint64(summary.count))
		b.setPart(key, name, i, b.place, operand)
	case f == List:
		b.setPart(key, name, i, place, operand)
	case (f == First || f == Last) && place != nil && summary.count > 0 && summary.at == at:
		summary.value = b.breakTie(key, name, i, place, operand)
		summary.count++
		return
	}
	summary.addFrom(f, b.set[i].zone, at, sourceIn(place), operand)
}

// countValue changes how many entries have a value of distinct. Without a log, all
// that is kept is whether any has.
func (b *Buckets) countValue(key, name []byte, i int, value []byte, change int64) {
	b.piece = append(appendPrefix(b.piece[:0], name, i), value...)
	before := usesIn(b.space.Get(key, b.piece))
	uses := before + change
	switch {
	case before == 0:
		b.summaries[i].count++
	case !b.logs:
		return
	case uses == 0:
		b.summaries[i].count--
		b.space.Delete(key, b.piece)
		return
	}
	b.stored = b.stored[:0]
	if uses > 1 {
		b.stored = binary.AppendVarint(b.stored, uses)
	}
	b.space.Set(key, b.piece, b.stored)
}

// keepsHash reports whether the loaded bucket needs more hashes of approx_distinct. One
// past the limit is enough to tell that it, and any run of panes with it, is past the limit.
func (b *Buckets) keepsHash(i int) bool { return b.logs || b.summaries[i].count <= ExactLimit }

func (b *Buckets) countHash(key, name []byte, i int, hash []byte, change int64) {
	if b.keepsHash(i) {
		b.countValue(key, name, i, hash, change)
	}
}

// countCoupon is countValue for the coupon of a hash.
func (b *Buckets) countCoupon(key, name []byte, i int, hash []byte, change int64) {
	coupon := CouponOf(hash)
	b.piece = append(appendPrefix(b.piece[:0], name, i), coupon.Block()...)
	if b.logs {
		b.summaries[i].details().coupons += b.blocks.count(key, b.piece, coupon, change)
	} else {
		b.summaries[i].details().coupons += b.blocks.Include(key, b.piece, coupon)
	}
}

// mergeBlock adds the coupons of another bucket's block to the loaded one.
func (b *Buckets) mergeBlock(key, name []byte, i int, block, stored []byte) {
	b.piece = append(appendPrefix(b.piece[:0], name, i), block...)
	b.summaries[i].details().coupons += b.blocks.countAll(key, b.piece, stored, func(uses int64) int64 { return uses })
}

func usesIn(stored []byte) int64 {
	if stored == nil {
		return 0
	}
	uses, _ := wire.CutVarint(stored)
	return max(uses, 1)
}

// Merge moves one bucket's content into another. Its cost grows with the
// distinct values, list elements and log of from, so that should be the smaller.
func (b *Buckets) Merge(key, into, from []byte) {
	if b.logs {
		b.mergeLogs(key, into, from)
	}
	b.load(key, into)
	stored := b.space.Get(key, from)
	for i := range b.set {
		f := b.set[i].Function
		if !f.CountsValues() && f != List {
			stored = b.summaries[i].Merge(f, b.set[i].zone, stored)
			continue
		}
		stored = new(Summary).Merge(f, b.set[i].zone, stored)
		for rest, value := range b.pieces(key, from, i) {
			switch {
			case f == Distinct:
				b.countValue(key, into, i, rest, usesIn(value))
			case f == ApproxDistinct && len(rest) == hashBytes:
				b.countHash(key, into, i, rest, usesIn(value))
			case f == ApproxDistinct:
				b.mergeBlock(key, into, i, rest, value)
			case b.logs:
				b.add(key, into, i, wire.ReadOrdered[event.Time](rest), rest, value)
			default:
				b.add(key, into, i, wire.ReadOrdered[event.Time](rest), nil, value)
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
	if b.Small() {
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
// end is that of its window.
func (b *Buckets) AppendMembers(dst, key, name []byte, end event.Time) []byte {
	b.load(key, name)
	for i := range b.set {
		dst = event.AppendMember(dst, b.set[i].Label, nil)
		switch f, summary := b.set[i].Function, &b.summaries[i]; {
		case f == Distinct:
			dst = summary.AppendJSON(Count, dst)
		case f == ApproxDistinct:
			dst = strconv.AppendInt(dst, Estimate(summary.count, summary.details().coupons), 10)
		case f == List && summary.count > 0:
			dst = append(dst, '[')
			for _, value := range b.pieces(key, name, i) {
				dst = append(append(dst, value...), ',')
			}
			dst[len(dst)-1] = ']'
		default:
			dst = b.set[i].AppendResult(dst, summary, end)
		}
	}
	return dst
}

func (b *Buckets) load(key, name []byte) {
	Reset(b.summaries)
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
