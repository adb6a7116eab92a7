package aggregate

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// Buckets whose events may be retracted keep a log of them, in three more pieces:
//
//	name FFFD               how many entries have been added
//	name FFFE               the base: the summaries from before the bucket had a log
//	name FFFF time(8) rank  an entry's operands
//
// A rank is the entry's source, 00 and its number(8). It orders a list's elements too,
// and a value of distinct says how many entries have it, unless that is one.
const (
	serialPart = 0xFFFD
	basePart   = 0xFFFE
	logPart    = 0xFFFF
)

// Retract takes out an entry that was added, and reports whether there was one. If a
// source gave other operands at that time, those are taken out: a step in between may
// have looked at a table that has changed since.
func (b *Buckets) Retract(key, name []byte, e Entry) bool {
	place, operands, found := b.find(key, name, e)
	if !found {
		return false
	}
	b.load(key, name)
	if b.remove(key, name, place, operands) {
		b.chooseAnew(key, name)
	}
	b.save(key, name)
	return true
}

// Move moves the entries with times in [start, end) to another bucket.
func (b *Buckets) Move(key, into, from []byte, start, end event.Time) {
	for place, operands := range b.pieces(key, from, logPart) {
		at := wire.ReadOrdered[event.Time](place)
		if at < start || at >= end {
			continue
		}
		place, operands = slices.Clone(place), slices.Clone(operands)
		b.load(key, from)
		b.remove(key, from, place, operands)
		b.save(key, from)
		b.Add(key, into, Entry{At: at, Source: sourceIn(place), Operands: operands})
	}
	b.load(key, from)
	b.chooseAnew(key, from)
	b.save(key, from)
}

// Times yields the time of each entry in a bucket's log, in order.
func (b *Buckets) Times(key, name []byte) iter.Seq[event.Time] {
	return func(yield func(event.Time) bool) {
		for place := range b.pieces(key, name, logPart) {
			if !yield(wire.ReadOrdered[event.Time](place)) {
				return
			}
		}
	}
}

// Logged reports whether all of a bucket's events are in its log.
func (b *Buckets) Logged(key, name []byte) bool {
	return b.part(key, name, serialPart) != nil && b.part(key, name, basePart) == nil
}

// Emptied reports whether all of a bucket's events have been retracted.
func (b *Buckets) Emptied(key, name []byte) bool {
	if !b.logs || !b.Logged(key, name) {
		return false
	}
	for range b.Times(key, name) {
		return false
	}
	return true
}

func (b *Buckets) part(key, name []byte, part int) []byte {
	b.piece = appendPrefix(b.piece[:0], name, part)
	return b.space.Get(key, b.piece)
}

func (b *Buckets) setPart(key, name []byte, part int, rest, value []byte) {
	b.piece = append(appendPrefix(b.piece[:0], name, part), rest...)
	b.space.Set(key, b.piece, value)
}

func (b *Buckets) deletePart(key, name []byte, part int, rest []byte) {
	b.piece = append(appendPrefix(b.piece[:0], name, part), rest...)
	b.space.Delete(key, b.piece)
}

// openLog returns how many entries a bucket has been given. What it holds from
// before it had a log becomes its base.
func (b *Buckets) openLog(key, name []byte) (serial uint64) {
	if stored := b.part(key, name, serialPart); stored != nil {
		serial, _ = wire.CutUvarint(stored)
		return serial
	}
	if summaries := b.space.Get(key, name); len(summaries) > 0 {
		b.setPart(key, name, basePart, nil, slices.Clone(summaries))
	}
	return 0
}

func (b *Buckets) setSerial(key, name []byte, serial uint64) {
	b.stored = binary.AppendUvarint(b.stored[:0], serial)
	b.setPart(key, name, serialPart, nil, b.stored)
}

// log adds an entry to the log, and returns its time and rank.
func (b *Buckets) log(key, name []byte, e Entry) (place []byte) {
	serial := b.openLog(key, name)
	b.setSerial(key, name, serial+1)
	b.place = binary.BigEndian.AppendUint64(appendOrigin(b.place[:0], e), serial)
	b.setPart(key, name, logPart, b.place, e.Operands)
	return b.place
}

// appendOrigin appends an entry's place up to its number.
func appendOrigin(dst []byte, e Entry) []byte {
	return append(append(wire.AppendOrdered(dst, e.At), e.Source...), 0)
}

// sourceIn returns the source in an entry's place, or nil if there is none.
func sourceIn(place []byte) []byte {
	if len(place) <= timeBytes || place[timeBytes] == 0 {
		return nil
	}
	source, _, _ := bytes.Cut(place[timeBytes:], []byte{0})
	return source
}

// mergeLogs copies one bucket's log and base to another.
func (b *Buckets) mergeLogs(key, into, from []byte) {
	serial := max(b.openLog(key, into), b.openLog(key, from))
	b.setSerial(key, into, serial)
	for place, operands := range b.pieces(key, from, logPart) {
		b.setPart(key, into, logPart, place, slices.Clone(operands))
	}
	base := b.part(key, from, basePart)
	if base == nil {
		return
	}
	base = slices.Clone(base)
	b.AddPartial(key, appendPrefix(nil, into, basePart), base)
}

// find returns copies of the place and the operands of the entry that Retract is to take out.
func (b *Buckets) find(key, name []byte, e Entry) (place, operands []byte, found bool) {
	origin := appendOrigin(nil, e)
	prefix := append(appendPrefix(nil, name, logPart), origin...)
	for serial, stored := range b.space.PiecesWithin(key, prefix, len(prefix)) {
		same := bytes.Equal(stored, e.Operands)
		if same || len(e.Source) > 0 && !found {
			place, operands, found = slices.Concat(origin, serial), slices.Clone(stored), true
		}
		if same {
			break
		}
	}
	return place, operands, found
}

// remove takes an entry out of the log and of the loaded summaries. It reports
// whether that leaves any of them stale, as when min or top has chosen the entry.
func (b *Buckets) remove(key, name, place, operands []byte) (stale bool) {
	b.deletePart(key, name, logPart, place)
	at := wire.ReadOrdered[event.Time](place)
	for i := range b.set {
		var operand []byte
		operand, operands = wire.CutField(operands)
		f, summary := b.set[i].Function, &b.summaries[i]
		switch {
		case operand == nil:
			continue
		case f == Distinct:
			b.countValue(key, name, i, operand, -1)
			continue
		case f == ApproxDistinct:
			b.countHash(key, name, i, operand, -1)
			b.countCoupon(key, name, i, operand, -1)
			continue
		case f == List:
			b.deletePart(key, name, i, place)
		}
		stale = summary.subtract(f, at, operand) || stale
	}
	return stale
}

// mayGoStale reports whether an operand cannot always be taken out of the function's summary.
func (f Function) mayGoStale() bool { return f.chooses() || f.ranks() || f.decays() }

// chooseAnew has the loaded summaries that may go stale go over the base and the log.
func (b *Buckets) chooseAnew(key, name []byte) {
	choices := make([]Summary, len(b.set))
	base := slices.Clone(b.part(key, name, basePart))
	for i := range b.set {
		base = choices[i].Merge(b.set[i].Function, b.set[i].zone, base)
	}
	for place, operands := range b.pieces(key, name, logPart) {
		place, operands = slices.Clone(place), slices.Clone(operands) // a choice points into them
		for i := range b.set {
			var operand []byte
			operand, operands = wire.CutField(operands)
			if a := &b.set[i]; a.Function.mayGoStale() {
				choices[i].addFrom(a.Function, a.zone, wire.ReadOrdered[event.Time](place), sourceIn(place), operand)
			}
		}
	}
	for i := range b.set {
		if b.set[i].Function.mayGoStale() {
			b.summaries[i] = choices[i]
		}
	}
}

// breakTie returns the operand that first or last takes, of an entry that has just been
// logged and those of the same time before it. They go by rank, and not by arrival.
func (b *Buckets) breakTie(key, name []byte, i int, place, operand []byte) []byte {
	from := place[:timeBytes]
	if b.set[i].Function == Last {
		from = append(slices.Clone(place), 0)
	}
	start := append(appendPrefix(nil, name, logPart), from...)
	for rank, operands := range b.space.PiecesWithin(key, start, len(start)-len(from)+timeBytes) {
		switch {
		case fieldAt(operands, i) == nil:
		case bytes.Equal(rank, place[timeBytes:]):
			return operand
		default:
			return b.summaries[i].value
		}
	}
	return operand
}

func fieldAt(fields []byte, index int) (field []byte) {
	for range index + 1 {
		field, fields = wire.CutField(fields)
	}
	return field
}
