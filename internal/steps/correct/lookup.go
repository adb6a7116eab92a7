package correct

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// lookup is a question that an event put to a table, and a hash of the answer.
type lookup struct {
	answer answer
	way    uint32
	all    bool        // it asked for every row that matches
	query  table.Query // with no answer
}

// answer is a hash, whose lowest bit says whether there was a row.
type answer uint64

func (a answer) isHit() bool { return a&1 != 0 }

func answerOf(q *table.Query) answer {
	if q.Row == nil {
		return answer(q.Miss) << 1
	}
	return answer((xxh3.Hash(q.Row) ^ uint64(q.Since)<<1) | 1)
}

func answerOfAll(rows [][]byte, q *table.Query) answer {
	if len(rows) == 0 {
		return answer(q.Miss) << 1
	}
	var hash uint64
	for _, row := range rows {
		hash = xxh3.HashSeed(row, hash)
	}
	return answer(hash | 1)
}

// forgotten is the answer of a table that no longer has the version that is asked for.
const forgotten = answer(table.HistoryExpired) << 1

// The bits of a lookup's form.
const (
	asksAll = 1 << iota
	asOfTime
	afterTime // it takes the present version, or that at its time if that is later
	hasMaxAge
)

const (
	answerBytes = 8
	wayBytes    = 4
)

// appendTo leaves out the event's time unless the table has versions.
func (l *lookup) appendTo(dst []byte, versioned bool) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(l.answer))
	dst = binary.LittleEndian.AppendUint32(dst, l.way)
	form := len(dst)
	dst = append(dst, 0)
	if l.all {
		dst[form] |= asksAll
	}
	if l.query.At != event.MaxTime {
		dst[form] |= asOfTime
		dst = wire.AppendFixed(dst, l.query.At)
	} else if versioned {
		dst[form] |= afterTime
		dst = wire.AppendFixed(dst, l.query.Event)
	}
	if l.all && l.query.MaxAge != 0 {
		dst[form] |= hasMaxAge
		dst = binary.AppendUvarint(dst, uint64(l.query.MaxAge))
	}
	return append(dst, l.query.Key...)
}

func readLookup(stored []byte) (l lookup, ok bool) {
	if len(stored) <= answerBytes+wayBytes {
		return l, false
	}
	l.answer = answer(binary.LittleEndian.Uint64(stored))
	l.way = binary.LittleEndian.Uint32(stored[answerBytes:])
	form, rest := stored[answerBytes+wayBytes], stored[answerBytes+wayBytes+1:]
	l.all = form&asksAll != 0
	l.query = table.Query{At: event.MaxTime, Event: event.NoTime}
	if form&asOfTime != 0 {
		l.query.At, rest = cutTime(rest)
	} else if form&afterTime != 0 {
		l.query.Event, rest = cutTime(rest)
	}
	if form&hasMaxAge != 0 {
		var age uint64
		age, rest = wire.CutUvarint(rest)
		l.query.MaxAge = time.Duration(age)
	}
	l.query.Key = rest
	return l, true
}

// cutLookup takes the first of a record's lookups. stored is nil if there is none.
func cutLookup(lookups []byte) (slot event.Time, stored, rest []byte) {
	slot, rest = cutTime(lookups)
	stored, rest = wire.CutField(rest)
	return slot, stored, rest
}

// eachLookup yields those of a record, as they are stored.
func eachLookup(lookups []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(lookups) > 0 {
			var stored []byte
			_, stored, lookups = cutLookup(lookups)
			if !yield(stored) {
				return
			}
		}
	}
}

// trail is the lookups of one event, as its record has them.
type trail struct {
	lookups []byte
	last    []byte
}

func (t *trail) reset() { t.lookups = t.lookups[:0] }

func (t *trail) add(w *way, l lookup) {
	l.way = w.id
	t.last = l.appendTo(t.last[:0], w.versioned)
	t.lookups = wire.AppendField(wire.AppendFixed(t.lookups, w.slotOf(l.query.Key)), t.last)
}

// recorder is a view that adds each lookup to a trail.
type recorder struct {
	table.View
	ways  *tableWays
	trail *trail
}

// Lookup implements table.View.
func (r *recorder) Lookup(index int, queries []table.Query, arena *event.Arena) error {
	err := r.View.Lookup(index, queries, arena)
	for i := range queries {
		r.trail.add(r.ways.byIndex[index], lookup{answer: answerOf(&queries[i]), query: queries[i]})
	}
	return err
}

// LookupAll implements table.View.
func (r *recorder) LookupAll(rows [][]byte, index int, q *table.Query, arena *event.Arena) ([][]byte, error) {
	before := len(rows)
	rows, err := r.View.LookupAll(rows, index, q, arena)
	if err == nil {
		r.trail.add(r.ways.byIndex[index], lookup{answer: answerOfAll(rows[before:], q), all: true, query: *q})
	}
	return rows, err
}

// Whole implements table.Wrapper.
func (r *recorder) Whole() table.View {
	w := r.ways.whole
	r.trail.add(w, lookup{answer: w.digest(r.View).answer, query: table.Query{At: event.MaxTime}})
	return r.View
}
