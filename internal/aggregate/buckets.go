package aggregate

import (
	"encoding/binary"
	"iter"
	"slices"
	"strconv"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/keyed"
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
		if operand, operands = CutField(operands); operand != nil {
			b.add(key, name, i, at, operand)
		}
	}
	b.save(key, name)
}

func (b *Buckets) add(key, name []byte, i int, at event.Time, operand []byte) {
	f, summary := b.set[i].Function, &b.summaries[i]
	switch f {
	case Distinct:
		if b.piece = append(appendPrefix(b.piece[:0], name, i), operand...); b.space.Get(key, b.piece) != nil {
			return
		}
		b.space.Set(key, b.piece, nil)
	case List:
		b.piece = binary.BigEndian.AppendUint64(keyed.AppendTime(appendPrefix(b.piece[:0], name, i), at), uint64(summary.count))
		b.space.Set(key, b.piece, operand)
	}
	summary.Add(f, at, operand)
}

// Merge moves one bucket's content into another. Its cost grows with the
// distinct values and list elements of from, so that should be the smaller.
func (b *Buckets) Merge(key, into, from []byte) {
	b.load(key, into)
	stored := b.space.Get(key, from)
	for i := range b.set {
		f := b.set[i].Function
		if f != Distinct && f != List {
			stored = b.summaries[i].Merge(f, stored)
			continue
		}
		stored = new(Summary).Merge(f, stored)
		for rest, value := range b.pieces(key, from, i) {
			if f == Distinct {
				b.add(key, into, i, event.NoTime, rest)
			} else {
				b.add(key, into, i, keyed.ReadTime(rest), value)
			}
		}
	}
	b.save(key, into)
	b.Delete(key, from)
}

// Delete empties a bucket.
func (b *Buckets) Delete(key, name []byte) {
	b.space.Delete(key, name)
	for i := range b.set {
		if f := b.set[i].Function; f == Distinct || f == List {
			for rest := range b.pieces(key, name, i) {
				b.piece = append(appendPrefix(b.piece[:0], name, i), rest...)
				b.space.Delete(key, b.piece)
			}
		}
	}
}

// AppendMembers appends the results over some buckets, which are given in order
// of time, to the JSON object that is open in dst. It changes nothing.
func (b *Buckets) AppendMembers(dst, key []byte, names ...[]byte) []byte {
	b.load(key, names...)
	for i := range b.set {
		dst = event.AppendMember(dst, b.set[i].Label, nil)
		switch f, summary := b.set[i].Function, &b.summaries[i]; {
		case f == Distinct && len(names) > 1:
			dst = strconv.AppendInt(dst, b.countUnion(key, names, i), 10)
		case f == Distinct:
			dst = summary.AppendJSON(Count, dst)
		case f == List && summary.count > 0:
			dst = append(dst, '[')
			for _, name := range names {
				for _, value := range b.pieces(key, name, i) {
					dst = append(append(dst, value...), ',')
				}
			}
			dst[len(dst)-1] = ']'
		default:
			dst = summary.AppendJSON(f, dst)
		}
	}
	return dst
}

// countUnion counts the values of several buckets in bounded memory: in rounds,
// each of which takes the least values that the rounds before have not.
func (b *Buckets) countUnion(key []byte, names [][]byte, i int) (count int64) {
	const roundValues = 1 << 16
	for from := ""; ; {
		var values []string
		for _, name := range names {
			prefix, limit := appendPrefix(nil, name, i), len(values)+roundValues
			for value := range b.space.PiecesWithin(key, append(prefix, from...), len(prefix)) {
				if len(values) == limit {
					break
				}
				values = append(values, string(value))
			}
			if len(values) > 2*roundValues {
				values = least(values, roundValues)
			}
		}
		values = least(values, roundValues)
		if count += int64(len(values)); len(values) < roundValues {
			return count
		}
		from = values[roundValues-1] + "\x00"
	}
}

func least(values []string, count int) []string {
	slices.Sort(values)
	values = slices.Compact(values)
	return values[:min(len(values), count)]
}

func (b *Buckets) load(key []byte, names ...[]byte) {
	clear(b.summaries)
	for _, name := range names {
		stored := b.space.Get(key, name)
		for i := range b.set {
			stored = b.summaries[i].Merge(b.set[i].Function, stored)
		}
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
