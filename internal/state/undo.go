package state

import "slices"

// An undoLog holds how things were at the last undo point. An entry is saved
// at its first change after that point. Saved entries are dirty, so none is
// evicted.
type undoLog struct {
	point   uint64 // counts the undo points, from 1
	entries []savedEntry
	values  []byte
	hooks   []func()
}

type savedEntry struct {
	id         entryID
	now        presence
	dirty      bool
	valueStart int
}

const savedEntryBytes = 16

func (u *undoLog) save(id entryID, e *entry) {
	if e.savedAt == u.point {
		return
	}
	e.savedAt = u.point
	u.entries = append(u.entries, savedEntry{id, e.now, e.dirty, len(u.values)})
	u.values = append(u.values, e.value()...)
}

func (u *undoLog) sizeBytes() int64 { return int64(len(u.values) + len(u.entries)*savedEntryBytes) }

// Begin makes a new undo point; earlier changes can no longer be rolled back.
// Commit, Drop, Restore and Wipe make one too.
func (s *Store) Begin() {
	u := &s.undo
	u.point++
	u.entries, u.values = u.entries[:0], u.values[:0]
	if len(u.hooks) > 0 {
		clear(u.hooks)
		u.hooks = u.hooks[:0]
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
	for _, saved := range slices.Backward(u.entries) {
		e := s.cache.at(saved.id)
		s.cache.assign(saved.id, saved.now, u.values[saved.valueStart:])
		u.values = u.values[:saved.valueStart]
		s.cache.setDirty(e, saved.dirty)
		if front := e.region.front; front != nil {
			front.rolledBack(e)
		}
		if !saved.dirty {
			s.dirty = s.dirty[:len(s.dirty)-1] // both lists are in order of first change
			if !e.region.keeps(e) {
				s.cache.remove(saved.id)
			}
		}
	}
	s.epoch++
	for _, undo := range slices.Backward(u.hooks) {
		undo()
	}
	s.Begin()
}
