package state

import (
	"slices"

	"example.com/garnish/internal/state/memtable"
)

// An undoLog holds how things were at the last undo point. An entry is saved at its
// first change after that point, and is then stamped with it.
type undoLog struct {
	point      uint32 // never 0
	batchBytes int64
	records    []undoRecord
	data       []byte // their keys and values
	hooks      []func()
	retiring   []*region // their tables have memory to reclaim at the next point
}

// An undoRecord is a key's entry as it was or, with a layer, the timer that its front was at.
type undoRecord struct {
	region        *region
	layer         *layer
	start, keyEnd int
	flags         memtable.Flags
	existed       bool
}

const undoRecordBytes = 40

func (u *undoLog) add(record undoRecord, key, value []byte) {
	record.start = len(u.data)
	record.keyEnd = record.start + len(key)
	u.data = append(append(u.data, key...), value...)
	u.records = append(u.records, record)
}

func (u *undoLog) save(r *region, e *memtable.Entry) {
	if e.Stamp != u.point {
		e.Stamp = u.point
		u.add(undoRecord{region: r, flags: e.Flags, existed: true}, r.table.Key(e), r.table.Value(e))
	}
}

// saveAbsence is for an entry that has just been added.
func (u *undoLog) saveAbsence(r *region, e *memtable.Entry, key []byte) {
	e.Stamp = u.point
	u.add(undoRecord{region: r}, key, nil)
}

func (u *undoLog) saveFront(r *region, l *layer) {
	if l.stamp != u.point {
		l.stamp = u.point
		u.add(undoRecord{region: r, layer: l}, l.front.Key, nil)
	}
}

// reclaimLater keeps what callers have read from a table valid through their unit of work.
func (u *undoLog) reclaimLater(r *region) {
	if !r.retiring {
		r.retiring = true
		u.retiring = append(u.retiring, r)
	}
}

func (u *undoLog) sizeBytes() int64 { return int64(len(u.data) + len(u.records)*undoRecordBytes) }

// Begin makes a new undo point; earlier changes can no longer be rolled back.
// Commit, Drop, Restore and Wipe make one too.
func (s *Store) Begin() {
	if !s.trying {
		s.begin()
	}
}

func (s *Store) begin() {
	u := &s.undo
	u.batchBytes = s.batch.Bytes()
	if len(u.hooks) > 0 {
		clear(u.hooks)
		u.hooks = u.hooks[:0]
	}
	if len(u.records) == 0 && len(u.retiring) == 0 && u.point != 0 {
		return
	}
	u.records, u.data = u.records[:0], u.data[:0]
	for _, r := range u.retiring {
		r.retiring = false
		r.table.Reclaim()
	}
	u.retiring = u.retiring[:0]
	u.point++
	if u.point == 0 {
		s.clearStamps()
		u.point++
	}
}

// clearStamps lets the undo points be counted from the start again.
func (s *Store) clearStamps() {
	for _, r := range s.regions {
		for id := memtable.None + 1; id < r.table.End(); id++ {
			r.table.At(id).Stamp = 0
		}
		for _, l := range r.layers {
			l.stamp = 0
		}
	}
}

// OnRollback has undo called if the changes since the last undo point are
// rolled back. Such functions run last first, after the store has been put
// back, and must not change it.
func (s *Store) OnRollback(undo func()) {
	s.undo.hooks = append(s.undo.hooks, undo)
}

// Rollback undoes every change since the last undo point.
func (s *Store) Rollback() {
	u := &s.undo
	end := len(u.data)
	for _, record := range slices.Backward(u.records) {
		record.region.undo(record, u.data[record.start:record.keyEnd], u.data[record.keyEnd:end])
		end = record.start
	}
	s.batch.Truncate(u.batchBytes)
	for _, undo := range slices.Backward(u.hooks) {
		undo()
	}
	s.begin()
}

func (r *region) undo(record undoRecord, key, value []byte) {
	r.front.stale = true
	r.gaps = nil
	if record.layer != nil {
		record.layer.front.Seek(key, nil)
		r.store.fail(record.layer.front.Err())
		return
	}
	slot := r.hashed(key).slot()
	id := r.table.Find(slot, key)
	if id != memtable.None {
		r.discard(id)
	}
	if !record.existed {
		return
	}
	id = r.table.Add(slot, key, value)
	r.setFlags(r.table.At(id), record.flags)
	r.enlist(id, r.table.At(id)) // under its new ID, a cleaning of the log might pass it over
}
