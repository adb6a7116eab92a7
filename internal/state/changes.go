package state

import (
	"fmt"
	"iter"

	"example.com/garnish/internal/state/memtable"
)

// Dirty reports whether anything has been changed since the last commit.
func (s *Store) Dirty() bool { return s.memory.dirtyBytes > 0 || s.batch.Bytes() > 0 }

// Changes yields the records of a changelog for the uncommitted changes: the deletes, whose
// value is nil, and then each changed value once. They name no task, must be restored in
// order, and may be compacted by key. A key is valid until the next, and a value until the
// store next changes. Check Err before publishing them.
func (s *Store) Changes() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key []byte
		for inLog, value := range s.batch.All() {
			a, _ := cutAddress(inLog)
			key = a.appendChangelogKey(key[:0])
			if !yield(key, value) {
				return
			}
		}
		for _, r := range s.touched {
			for _, e := range r.listedEntries {
				if e.Flags&dirty == 0 {
					continue
				}
				key = address{r.regionID, r.table.Key(e)}.appendChangelogKey(key[:0])
				if !yield(key, r.table.Value(e)) {
					return
				}
			}
		}
	}
}

func (r *region) listedEntries(yield func(memtable.ID, *memtable.Entry) bool) {
	for i, id := range r.list {
		r.table.WarmList(r.list[i:])
		if !yield(id, r.table.At(id)) {
			return
		}
	}
}

// takeChanges ends the uncommitted changes, as of a commit in a file of the log. With
// record, it completes the batch.
func (s *Store) takeChanges(file uint64, record bool) {
	s.Begin()
	for _, r := range s.touched {
		for _, e := range r.listedEntries {
			if record {
				r.record(e)
			}
			if e.Flags&dirty != 0 {
				e.Flags |= logged
			}
			e.Flags &^= dirty | listed
		}
		r.list = r.list[:0]
		r.countDirty(-r.listedBytes)
		r.touched = false
		if r.firstFile == 0 {
			r.firstFile = file
		}
	}
	s.touched = s.touched[:0]
}

// record adds an entry to the batch, if no segment says the same.
func (r *region) record(e *memtable.Entry) {
	if e.Flags&changed != 0 {
		r.store.batch.Add(r.prefix, r.table.Key(e), valueIn(r.table, e))
	}
}

// Restore applies a record from Changes, as part of the next commit. It cannot
// be rolled back. A record that is none of ours fails the store.
func (s *Store) Restore(key, value []byte) {
	a, ok := parseAddress(key)
	if !ok || a.kind == kindName && value != nil && spaceIDOf(string(value)) != readSpaceID(a.rest) {
		s.fail(fmt.Errorf("the changelog has a record with the key %.64x, which this version of Garnish did not write", key))
		return
	}
	switch a.kind {
	case kindDrop:
		if value != nil {
			s.drop(readSpaceID(a.rest))
		}
		return
	case kindName:
		id := readSpaceID(a.rest)
		if value != nil {
			s.checkName(id, string(value))
		} else if space := s.spaces[id]; space != nil {
			space.registered = false
		}
	}
	s.region(a.regionID).assign(a.hashed(a.rest), value)
	s.Begin()
}
