package state

import (
	"bytes"
	"fmt"

	"example.com/garnish/internal/base/keysort"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/memtable"
)

const (
	// bigValueBytes is the size from which a value that is read is not kept in memory.
	bigValueBytes = 8 << 10
	// maxRecordBytes keeps a key and its value within the lengths that the formats have.
	maxRecordBytes = 1<<31 - 1
)

// The flags of an entry in a region's table.
const (
	present memtable.Flags = 1 << iota // it has a value; otherwise it says that there is none
	changed                            // it differs from what is stored, and is not just a copy
	shadows                            // a value is known to be stored
	logged                             // a commit has had a value for it since it was added
	dirty                              // it has a value that the next commit must take
	listed                             // its ID is in the region's list; this outlasts the entry
)

// A region is the keys of one kind in one space: its keyed state, its local state or one
// of its timer queues. All reads and writes go through one.
//
// What its table has for a key counts. Otherwise the key is as it is *stored*: in the table
// that is being flushed, or else in the newest layer that has it. An entry that is changed
// and not present is a tombstone, and exists only while a value is stored.
type region struct {
	regionID
	store  *Store
	prefix []byte // of its keys in a log

	table              *memtable.Table
	values, tombstones int64         // of the table's entries
	hits               int64         // of lookups of timers in it
	list               []memtable.ID // has every dirty entry
	listedBytes        int64         // of those, in the next commit
	touched            bool          // it is in the store's list of such regions
	retiring           bool          // it is in the undo log's
	scanned            bool          // across rows, since the last commit

	stored
	logging
	front front // of timers
	gaps  gaps
}

// region returns the one region with this ID.
func (s *Store) region(id regionID) *region {
	if r := s.byID[id]; r != nil {
		return r
	}
	r := &region{regionID: id, store: s, prefix: id.appendTo(nil), table: memtable.New(&s.memory.tableBytes)}
	r.front = front{next: event.MaxTime, stale: true}
	s.byID[id] = r
	s.regions = append(s.regions, r)
	return r
}

// detachTable gives the region an empty table, and returns the one that it had.
func (r *region) detachTable() *memtable.Table {
	old := r.table
	old.Detach()
	r.store.memory.dirtyBytes -= r.listedBytes
	r.table = memtable.New(&r.store.memory.tableBytes)
	r.values, r.tombstones, r.hits = 0, 0, 0
	r.list, r.listedBytes = nil, 0
	r.logging = logging{}
	r.front.first = head{}
	return old
}

// empty leaves the region with nothing. The undo log must be empty.
func (r *region) empty() {
	r.detachTable()
	r.dropStored()
	r.front.stale = true
}

func (r *region) holdsAnything() bool {
	if r.values > 0 {
		return true
	}
	c := r.scanAll(nil)
	defer c.close()
	key, _ := c.next()
	return key != nil
}

// valueIn returns nil for an entry that says that there is none.
func valueIn(table *memtable.Table, e *memtable.Entry) []byte {
	if e.Flags&present == 0 {
		return nil
	}
	return table.Value(e)
}

// get returns a key's value or nil. It is valid until that changes or the store commits.
func (r *region) get(k hashedKey) []byte {
	if r.store.err != nil {
		return nil
	}
	if id := r.table.Find(k.slot(), k.key); id != memtable.None {
		return valueIn(r.table, r.table.At(id))
	}
	if !r.mayStoreRow(k) {
		return nil
	}
	return r.load(k)
}

// load reads what is stored for a key, and keeps a copy in the table if there is room.
func (r *region) load(k hashedKey) []byte {
	value := r.storedValue(k)
	if len(value) >= bigValueBytes || r.store.memory.isShort() {
		return bytes.Clone(value)
	}
	e := r.table.At(r.table.Add(k.slot(), k.key, value))
	if value != nil {
		r.setFlags(e, present|shadows)
	}
	return valueIn(r.table, e)
}

// assign takes a nil value for a delete.
func (r *region) assign(k hashedKey, value []byte) {
	if value == nil {
		r.delete(k)
	} else {
		r.set(k, value)
	}
}

// set gives a key a value without reading what is stored.
func (r *region) set(k hashedKey, value []byte) {
	s := r.store
	if size := len(k.key) + len(value); size > maxRecordBytes-len(r.prefix) {
		s.fail(fmt.Errorf("one value has %d MiB, which is over the limit of 2 GiB; keep less in it", size>>20))
	}
	if s.err != nil {
		return
	}
	if r.gaps != nil {
		r.gaps.noteValue(k)
	}
	var id memtable.ID
	if r.kind == kindTimer && r.front.noteTimer(k.key) {
		id = r.table.Append(k.slot(), k.key, value)
		s.undo.saveAbsence(r, r.table.At(id), k.key)
	} else {
		id = r.put(r.table.Find(k.slot(), k.key), k, value)
	}
	e := r.table.At(id)
	r.setFlags(e, e.Flags|present|changed|dirty)
	r.enlist(id, e)
}

// put gives a key's entry a value, and makes the entry if id is None.
func (r *region) put(id memtable.ID, k hashedKey, value []byte) memtable.ID {
	if id == memtable.None {
		id = r.table.Add(k.slot(), k.key, value)
		r.store.undo.saveAbsence(r, r.table.At(id), k.key)
		return id
	}
	e := r.table.At(id)
	r.store.undo.save(r, e)
	r.setValue(e, value)
	return id
}

// delete leaves no trace of a key that no commit has had.
func (r *region) delete(k hashedKey) {
	if r.store.err != nil {
		return
	}
	id := r.table.Find(k.slot(), k.key)
	var flags memtable.Flags
	if id != memtable.None {
		flags = r.table.At(id).Flags
	}
	if id != memtable.None && flags&present == 0 {
		return
	}
	isStored := flags&shadows != 0 || r.mayStoreRow(k) && r.storedValue(k) != nil
	if id == memtable.None && !isStored {
		return
	}
	if isStored || flags&logged != 0 {
		r.logDelete(k.key)
	}
	if r.kind == kindTimer {
		r.front.noteDeletion(keysort.Word(k.key))
		isStored = isStored && !r.passIfFirst(k.key)
	}
	switch {
	case isStored:
		r.setFlags(r.table.At(r.put(id, k, nil)), changed|shadows)
	case id != memtable.None:
		r.remove(id)
	}
}

// deleteKnown is delete for a key that has a value, which is then stored unless it has an entry.
func (r *region) deleteKnown(k hashedKey) {
	if r.store.err != nil || r.table.Find(k.slot(), k.key) != memtable.None {
		r.delete(k)
		return
	}
	r.logDelete(k.key)
	r.front.noteDeletion(keysort.Word(k.key))
	r.setFlags(r.table.At(r.put(memtable.None, k, nil)), changed|shadows)
}

func (r *region) logDelete(key []byte) {
	r.store.batch.Add(r.prefix, key, nil)
	r.touch()
}

func (r *region) remove(id memtable.ID) {
	r.store.undo.save(r, r.table.At(id))
	r.discard(id)
}

// discard is remove with no way back.
func (r *region) discard(id memtable.ID) {
	r.setFlags(r.table.At(id), 0)
	r.table.Remove(id)
	r.store.undo.reclaimLater(r)
}

func (r *region) setValue(e *memtable.Entry, value []byte) {
	before := e.Size()
	r.table.SetValue(e, value)
	if e.Flags&dirty != 0 {
		r.countDirty(e.Size() - before)
	}
	r.store.undo.reclaimLater(r)
}

// setFlags sets all but listed, and keeps the counts.
func (r *region) setFlags(e *memtable.Entry, flags memtable.Flags) {
	flags = flags&^listed | e.Flags&listed
	if flags != e.Flags {
		r.count(e, -1)
		e.Flags = flags
		r.count(e, 1)
	}
}

func (r *region) count(e *memtable.Entry, sign int64) {
	if e.Flags&present != 0 {
		r.values += sign
	} else if e.Flags&changed != 0 {
		r.tombstones += sign
	}
	if e.Flags&dirty != 0 {
		r.countDirty(sign * (e.Size() + recordOverheadBytes))
	}
}

func (r *region) countDirty(growth int64) {
	r.listedBytes += growth
	r.store.memory.dirtyBytes += growth
}

// enlist has the next commit look at an entry.
func (r *region) enlist(id memtable.ID, e *memtable.Entry) {
	if e.Flags&listed == 0 {
		e.Flags |= listed
		r.list = append(r.list, id)
		r.touch()
	}
}

func (r *region) touch() {
	if !r.touched {
		r.touched = true
		r.store.touched = append(r.store.touched, r)
	}
}
