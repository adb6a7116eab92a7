package table

import (
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/data/event"
)

// view is a generation up to a mark. The log and the slots move on beneath it: it
// steps back from any record at or beyond its mark to the one that was displaced.
type view struct {
	tally
	schema *schema
	log    *recordLog
	seed   seed
	slots  *slots
	mark   int64
	ranges [][]*rangeRun // by index
	sieves *sieves

	horizon event.Time // versions that ended by then have expired
	present event.Time // later versions are not yet in force
	due     event.Time // the first of their times, or MaxTime
	stats   Stats

	compiled []Compiled // see WithCompiled

	// failure is a read error met by Changed, which has no way to return it.
	failure *atomic.Pointer[error]
}

func (v *view) reader() *reader { return &reader{view: v, arena: new(event.Arena)} }

// groupSize is how many keys are worked on together so that their cache misses overlap.
const groupSize = 64

func (v *view) Lookup(index int, queries []Query, arena *event.Arena) error {
	r := reader{view: v, arena: arena}
	ix := &v.schema.indexes[index]
	memory := v.inMemory()
	switch {
	case !ix.isPrimary():
		for i := range queries {
			s := search{reader: r, index: ix, query: &queries[i]}
			s.run()
			r.err = s.err
		}
	case len(queries) > 1 && memory != nil:
		for group := range slices.Chunk(queries, groupSize) {
			r.lookupGroup(memory, group)
		}
	default:
		for group := range slices.Chunk(queries, groupSize) {
			if len(group) > 1 {
				v.Warm(group)
			}
			for i := range group {
				r.lookupOne(&group[i])
			}
		}
	}
	return r.outcome()
}

func (r *reader) lookupGroup(memory chunks, queries []Query) {
	var room [groupSize][]byte
	rows := keysOf(&room, queries)
	r.findGroup(memory, rows)
	for i, row := range rows {
		if q := &queries[i]; row != nil {
			q.Row, q.Since, q.Miss = row, event.MinTime, Hit
		} else {
			r.lookupOne(q)
		}
	}
}

func (v *view) Warm(queries []Query) {
	var memory chunks
	var mark int64 // the records before it are in memory
	if whole := v.log.memory.Load(); whole != nil {
		memory, mark = *whole, v.mark
	} else if front := v.log.front.Load(); front != nil {
		memory = front.chunks
		mark = min(v.mark, front.end)
	}
	if v.slots.memory == nil {
		return
	}
	var found [groupSize]slot
	var room [groupSize][]byte
	for group := range slices.Chunk(queries, groupSize) {
		v.findSlots(found[:len(group)], keysOf(&room, group))
		warmRecords(memory, found[:len(group)], mark)
	}
}

// Guess goes by the slots alone where every key that has one has a live row.
func (v *view) Guess(index int, queries []Query, arena *event.Arena) error {
	if !v.schema.indexes[index].isPrimary() || v.schema.versioned || v.Rows != v.Keys || v.slots.memory == nil {
		return v.Lookup(index, queries, arena)
	}
	r := reader{view: v, arena: arena}
	var found [groupSize]slot
	var room [groupSize][]byte
	for group := range slices.Chunk(queries, groupSize) {
		v.findSlots(found[:len(group)], keysOf(&room, group))
		for i, s := range found[:len(group)] {
			switch q := &group[i]; {
			case s == 0:
				q.miss(UnknownKey)
			case s.offset() < v.mark:
				q.Miss = Hit
			default:
				r.lookupOne(q)
			}
		}
	}
	return r.outcome()
}

func keysOf(room *[groupSize][]byte, queries []Query) [][]byte {
	for i := range queries {
		room[i] = queries[i].Key
	}
	return room[:len(queries)]
}

func (r *reader) outcome() error {
	if failure := r.failure.Load(); failure != nil {
		return r.schema.describe(*failure)
	}
	return r.schema.describe(r.err)
}

// lookupOne answers by table key. Before the horizon it gives only the version
// still in force at the horizon, whether or not older ones are yet compacted away.
func (r *reader) lookupOne(q *Query) {
	version := r.find(q.Key, 0)
	if !version.exists() {
		q.miss(UnknownKey)
		return
	}
	if version.is(hasVersion) {
		at := r.instant(q)
		latest := version.offset
		version = r.inForce(version, max(at, r.horizon))
		beforeFirstRow := version.origin == vacated && version.time == event.MinTime && version.offset != latest
		if !version.exists() || beforeFirstRow {
			q.miss(NotYetValid)
			return
		}
		if version.time > at {
			q.miss(HistoryExpired)
			return
		}
		if version.endedBy(at) {
			q.miss(Expired)
			return
		}
	}
	if version.is(isDeleted) {
		q.miss(r.schema.absence(&version))
		return
	}
	q.Row = r.body(&version)
	q.Since = version.time
	q.Miss = Hit
}

func (q *Query) miss(reason Reason) { q.Row, q.Since, q.Miss = nil, event.MinTime, reason }

func (v *view) LookupAll(rows [][]byte, index int, q *Query, arena *event.Arena) ([][]byte, error) {
	s := search{reader: reader{view: v, arena: arena}, index: &v.schema.indexes[index], query: q}
	if s.index.isPrimary() {
		s.lookupOne(q)
		if q.Miss == Hit && q.Exceeds(q.Since) {
			q.miss(TooOld)
		} else if q.Miss == Hit {
			rows = append(rows, q.Row)
		}
	} else {
		rows = s.appendAll(rows)
	}
	return rows, s.outcome()
}
