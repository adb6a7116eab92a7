package table

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/event"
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

	horizon event.Time // versions that ended by then have expired
	stats   Stats

	// failure is a read error met by Changed, which has no way to return it.
	failure *atomic.Pointer[error]
}

func (v *view) reader() *reader { return &reader{view: v, arena: new(event.Arena)} }

// groupSize is how many keys are worked on together so that their cache misses overlap.
const groupSize = 64

func (v *view) Lookup(index int, queries []Query, arena *event.Arena) error {
	r := reader{view: v, arena: arena}
	ix := &v.schema.indexes[index]
	memory := v.log.memory.Load()
	switch {
	case !ix.isPrimary():
		for i := range queries {
			s := search{reader: r, index: ix, query: &queries[i]}
			s.run()
			r.err = s.err
		}
	case memory != nil && v.slots.memory != nil && len(queries) > 1:
		for group := range slices.Chunk(queries, groupSize) {
			r.lookupGroup(*memory, group)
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

func (v *view) Warm(queries []Query) {
	var memory chunks
	var mark int64 // the records before it are in memory
	if whole := v.log.memory.Load(); whole != nil {
		memory, mark = *whole, v.mark
	} else if front := v.log.front.Load(); front != nil {
		memory, mark = front.chunks, min(v.mark, front.end)
	}
	if v.slots.memory == nil {
		return
	}
	var found [groupSize]slot
	for group := range slices.Chunk(queries, groupSize) {
		v.findSlots(&found, group)
		warmRecords(memory, found[:len(group)], mark)
	}
}

func (r *reader) outcome() error {
	if failure := r.failure.Load(); failure != nil {
		return r.schema.describe(*failure)
	}
	return r.schema.describe(r.err)
}

// cachedBytes is the size of log below which fetching ahead costs more than it saves.
const cachedBytes = 256 << 10

// lookupGroup answers by table key from memory. Each pass is a short loop whose
// loads do not depend on each other, so the processor has many in flight.
func (r *reader) lookupGroup(memory chunks, queries []Query) {
	var found [groupSize]slot
	r.findSlots(&found, queries)
	mark := r.mark
	if mark > cachedBytes {
		warmRecords(memory, found[:len(queries)], mark)
	}
	for i, s := range found[:len(queries)] {
		q := &queries[i]
		if s == 0 {
			q.miss(UnknownKey)
			continue
		}
		if s.offset() < mark {
			if row := plainRow(memory.from(s.offset()), q.Key); row != nil {
				q.Row, q.Since, q.Miss = row, event.MinTime, Hit
				continue
			}
		}
		r.lookupOne(q)
	}
}

// findSlots finds, for each key, the first slot that may be its own.
func (v *view) findSlots(found *[groupSize]slot, queries []Query) {
	var hashes [groupSize]uint64
	table := v.slots.memory
	for i := range queries {
		hashes[i] = v.seed.hash(queries[i].Key)
	}
	if v.mark > cachedBytes {
		v.slots.warm(hashes[:len(queries)])
	}
	for i, hash := range hashes[:len(queries)] {
		position := v.slots.home(hash)
		s := slot(atomic.LoadUint64(&table[position]))
		for s != 0 && !s.mayHold(hash) {
			if position++; position == uint64(len(table)) {
				position = 0
			}
			s = slot(atomic.LoadUint64(&table[position]))
		}
		found[i] = s
	}
}

// warmRecords fetches the first few cache lines of each record, for the
// comparison of keys and for the caller, who is about to copy the row.
func warmRecords(memory chunks, found []slot, mark int64) {
	var sum byte
	for _, s := range found {
		if s != 0 && s.offset() < mark {
			data, last := memory.from(s.offset()), min(max(s.leastSize()-1, 0), 128)
			sum += data[0] + data[last/2] + data[last]
		}
	}
	runtime.KeepAlive(sum)
}

// plainRow returns the body of the commonest kind of record, a live row of modest
// size with no versions, if it has this key. Otherwise it returns nil.
func plainRow(data, key []byte) []byte {
	if flags(data[0])&^(hasPrevious|hasChecksum) != 0 || len(key) >= 0x80 || int(data[1]) != len(key) {
		return nil
	}
	size, at := int(data[2]), 3
	if size >= 0x80 {
		if data[3] >= 0x80 {
			return nil
		}
		size, at = size&0x7f|int(data[3])<<7, 4
	}
	start := at + len(key)
	stored, same := data[at:start], false
	// Most keys are so short that a call would cost more than the comparison.
	switch last := len(key) - 1; {
	case last < 0 || last >= 8:
		same = bytes.Equal(stored, key)
	case last >= 3:
		same = binary.LittleEndian.Uint32(stored) == binary.LittleEndian.Uint32(key) &&
			binary.LittleEndian.Uint32(stored[last-3:]) == binary.LittleEndian.Uint32(key[last-3:])
	default:
		same = (stored[0]^key[0])|(stored[last/2]^key[last/2])|(stored[last]^key[last]) == 0
	}
	if !same {
		return nil
	}
	return data[start : start+size : start+size]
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
		at := max(q.At, event.MinTime)
		if version = r.inForce(version, max(at, r.horizon)); !version.exists() {
			q.miss(NotYetValid)
			return
		}
		if version.time > at {
			q.miss(HistoryExpired)
			return
		}
	}
	if version.is(isDeleted) {
		q.miss(Deleted)
		return
	}
	q.Row, q.Since, q.Miss = r.body(&version), version.time, Hit
}

func (q *Query) miss(reason Reason) { q.Row, q.Since, q.Miss = nil, event.MinTime, reason }

func (v *view) LookupAll(rows [][]byte, index int, q *Query, arena *event.Arena) ([][]byte, error) {
	s := search{reader: reader{view: v, arena: arena}, index: &v.schema.indexes[index], query: q}
	if s.index.isPrimary() {
		if s.lookupOne(q); q.Miss == Hit && q.Exceeds(q.Since) {
			q.miss(TooOld)
		} else if q.Miss == Hit {
			rows = append(rows, q.Row)
		}
	} else {
		rows = s.appendAll(rows)
	}
	return rows, s.outcome()
}
