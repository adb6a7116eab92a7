package aggregate

import (
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// A partial is the summaries of some of a bucket's events, in their stored form,
// which the caller keeps apart. Unless the buckets are Small, it is not all there is to
// those events.

// Small reports whether the summaries are all that a bucket of this set holds.
func (s Set) Small() bool {
	return !slices.ContainsFunc(s, func(a Aggregate) bool { return a.Function.CountsValues() || a.Function == List })
}

// Extend returns a partial, which may be empty, with one more event in it. The
// result is valid until the next call of any method.
func (b *Buckets) Extend(partial []byte, at event.Time, operands []byte) []byte {
	b.stored = b.stored[:0]
	for i := range b.set {
		summary := b.fresh(i)
		var operand []byte
		f := b.set[i].Function
		partial = summary.Merge(f, b.set[i].zone, partial)
		operand, operands = wire.CutField(operands)
		summary.Add(f, b.set[i].zone, at, operand)
		b.stored = summary.AppendStored(f, b.stored)
	}
	return b.stored
}

// Combine returns two partials as one, given the earlier arrivals first. It is valid as Extend's result is.
func (b *Buckets) Combine(earlier, later []byte) []byte {
	b.stored = b.stored[:0]
	for i := range b.set {
		summary := b.fresh(i)
		f := b.set[i].Function
		earlier = summary.Merge(f, b.set[i].zone, earlier)
		later = summary.Merge(f, b.set[i].zone, later)
		b.stored = summary.AppendStored(f, b.stored)
	}
	return b.stored
}

// AddPartial adds events that arrived after all those in the bucket.
func (b *Buckets) AddPartial(key, name, partial []byte) {
	b.load(key, name)
	for i := range b.set {
		partial = b.summaries[i].Merge(b.set[i].Function, b.set[i].zone, partial)
	}
	b.save(key, name)
}

// Detach takes a bucket's summaries out of the store, and appends them to dst as a
// partial. Its other pieces stay, so AddPartial makes it whole again.
func (b *Buckets) Detach(dst, key, name []byte) []byte {
	dst = append(dst, b.space.Get(key, name)...)
	b.space.Delete(key, name)
	return dst
}

// AppendPartial is AppendMembers for a partial that has all of its bucket's events.
func (b *Buckets) AppendPartial(dst, partial []byte, end event.Time) []byte {
	for i := range b.set {
		summary := b.fresh(i)
		f := b.set[i].Function
		partial = summary.Merge(f, b.set[i].zone, partial)
		dst = b.set[i].AppendResult(event.AppendMember(dst, b.set[i].Label, nil), summary, end)
	}
	return dst
}

// fresh returns an empty summary for an aggregate, in the memory of the loaded one.
func (b *Buckets) fresh(i int) *Summary {
	b.summaries[i].reset()
	return &b.summaries[i]
}
