package table

import (
	"encoding/binary"
	"iter"
)

// Spanner is a View that can tell where an index by network, prefix or range has changed.
type Spanner interface {
	// ChangedSpans is Changed for such an index: a key's answer may be different only if
	// a span holds it. Each span is valid until the next.
	ChangedSpans(index int, since View) (spans iter.Seq[Span], cost int64, known bool)
}

// Span holds the keys whose points in a domain are not less than From, and are less
// than To or start with it. Points are compared as bytes.
type Span struct {
	Domain   int
	From, To []byte
}

// AppendPoint appends the point that a query's key has in a domain, if it has one there.
func AppendPoint(dst, key []byte, domain int) (point []byte, ok bool) {
	if !fitsDomain(key, domain) {
		return dst, false
	}
	return appendBound(dst, key, domain), true
}

// ChangedSpans implements Spanner.
func (v *view) ChangedSpans(index int, since View) (spans iter.Seq[Span], cost int64, known bool) {
	ix := &v.schema.indexes[index]
	earlier, cost, known := v.comparableTo(since)
	if !known || ix.match == Exact {
		return func(func(Span) bool) {}, 0, false
	}
	return func(yield func(Span) bool) {
		var entry []byte
		v.eachChange(earlier, false, func(key, row []byte) bool {
			var shape int
			entry, shape, _ = ix.appendEntry(entry[:0], key, row) // a row that it refuses is not in the table
			return entry == nil || yield(ix.spanOf(entry, shape))
		})
	}, cost, true
}

// spanOf returns a span that holds every key which an entry matches.
func (ix *index) spanOf(entry []byte, shape int) Span {
	if ix.match == Range {
		s := spanOf(entry)
		if shape == numbers { // the text of a number does not sort as it does
			s.from, s.to = s.from[:min(len(s.from), numberTextAt)], s.to[:min(len(s.to), numberTextAt)]
		}
		return Span{Domain: shape, From: s.from, To: s.to}
	}
	_, skip := binary.Uvarint(entry)
	if ix.match == Prefix {
		start := appendBound(nil, entry[skip:], texts)
		return Span{Domain: texts, From: start, To: start}
	}
	first, last := endsOfNetwork(entry[skip:])
	return Span{Domain: addresses, From: append([]byte{addresses, closed}, first[:]...), To: append([]byte{addresses, closed}, last[:]...)}
}
