package state

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/state/commitlog"
	"example.com/garnish/internal/state/segment"
)

// A Store is the state of one task. It, and all that it hands out, is for one
// goroutine at a time.
//
// The first error sticks: from then on reads find nothing, changes are ignored, and
// Err and Commit return it. The folder stays as a crash would have left it.
type Store struct {
	db     *DB
	task   int
	err    error
	closed bool

	spaces  map[spaceID]*Space
	regions []*region // in order of creation
	byID    map[regionID]*region
	meta    *region
	names   *region

	memory    memory
	summaries segment.Cache

	// The uncommitted changes are the drops and deletes in batch, and then the dirty
	// entries of the touched regions.
	batch   commitlog.Batch
	touched []*region
	undo    undoLog
	trying  bool // see Try

	lender func(wait func()) // see Lend

	files
	idleScans []*scan
}

func newStore(db *DB, task int) *Store {
	s := &Store{db: db, task: task, spaces: map[spaceID]*Space{}, byID: map[regionID]*region{}}
	s.memory.commitBytes = maxCommitBytes
	s.meta = s.region(regionID{space: ownSpace, kind: kindMeta})
	s.names = s.region(regionID{space: ownSpace, kind: kindName})
	s.Begin()
	return s
}

// Err returns the store's first error.
func (s *Store) Err() error { return s.err }

func (s *Store) fail(err error) {
	if err == nil || s.err != nil {
		return
	}
	s.err = s.db.describe(err)
	for _, r := range s.regions {
		r.front.stale = true
	}
}

func (s *Store) failDamaged(key []byte) { s.fail(damagedKey(key)) }

func damagedKey(key []byte) error {
	return fmt.Errorf("the stored key %x is damaged; restore the folder from a copy", key)
}

// Close waits for a commit that is being written, drops the uncommitted changes, and
// gives the store's memory back to the DB.
func (s *Store) Close() {
	if s.closed {
		return
	}
	s.closed = true
	s.awaitCommit()
	s.fail(fmt.Errorf("task %d is %w", s.task, errClosed))
	s.empty()
	s.closeFiles()
	s.db.remove(s)
}

// Wipe deletes all of the task's state, at once and durably. Its spaces stay
// usable.
func (s *Store) Wipe() error {
	s.awaitCommit()
	if s.err != nil {
		return s.err
	}
	s.empty()
	s.rotateDue = true
	s.manifestDue = s.manifestDue || s.log != nil && s.log.Bytes() > 0
	return s.Commit(true)
}

// empty makes the store that of a task with no state, and no changes.
func (s *Store) empty() {
	s.Begin()
	s.batch.Truncate(0)
	s.touched = nil
	for _, r := range s.regions {
		r.empty()
		r.touched = false
	}
	for _, space := range s.spaces {
		space.registered = false
	}
	s.Begin()
}

// Meta returns a copy of a value of the runner's own, or nil.
func (s *Store) Meta(name string) []byte {
	return slices.Clone(s.meta.get(localKey([]byte(name))))
}

// SetMeta sets a value of the runner's own, or deletes it if value is nil. It
// is rolled back, committed and listed in Changes like any other change.
func (s *Store) SetMeta(name string, value []byte) {
	s.meta.assign(localKey([]byte(name)), value)
}

// Space returns the state of one step. If its name would be stored like that
// of another, the store fails.
func (s *Store) Space(name string) *Space {
	id := spaceIDOf(name)
	s.checkName(id, name)
	if s.spaces[id] == nil {
		s.spaces[id] = &Space{store: s, id: id, name: name, keyed: s.region(regionID{space: id, kind: kindKeyed})}
	}
	return s.spaces[id]
}

// checkName fails the store if id already stands for another name.
func (s *Store) checkName(id spaceID, name string) {
	other := name
	if stored := s.names.get(nameKey(id)); stored != nil {
		other = string(stored)
	} else if space := s.spaces[id]; space != nil {
		other = space.name
	}
	if other != name {
		s.fail(fmt.Errorf("the names %q and %q have the same hash, so their state would mix; rename %[2]q", other, name))
	}
}

func nameKey(id spaceID) hashedKey { return localKey(id.appendTo(nil)) }

// Spaces returns the sorted names of the spaces that hold anything.
func (s *Store) Spaces() []string {
	var names []string
	s.names.pieces(localKey(nil), 0, func(_, name []byte) bool {
		if slices.ContainsFunc(s.regionsOf(spaceIDOf(string(name))), (*region).holdsAnything) {
			names = append(names, string(name))
		}
		return true
	})
	slices.Sort(names)
	return names
}

// regionsOf returns a space's regions in the order of their stored keys.
func (s *Store) regionsOf(id spaceID) []*region {
	regions := slices.DeleteFunc(slices.Clone(s.regions), func(r *region) bool { return r.space != id })
	slices.SortFunc(regions, func(a, b *region) int { return slices.Compare(a.prefix, b.prefix) })
	return regions
}

// Drop deletes all that a space holds, whatever its size, as part of the next
// commit. It cannot be rolled back. The space stays usable.
func (s *Store) Drop(name string) error {
	id := spaceIDOf(name)
	s.checkName(id, name)
	s.drop(id)
	return s.err
}

func (s *Store) drop(id spaceID) {
	if s.err != nil {
		return
	}
	// Not a delete, which a changelog's compaction would discard before what it covers.
	s.batch.Add(dropPrefix, id.appendTo(nil), []byte{1})
	s.names.delete(nameKey(id))
	s.Begin()
	for _, r := range s.regionsOf(id) {
		r.empty()
	}
	if space := s.spaces[id]; space != nil {
		space.registered = false
	}
	s.manifestDue = true
}

// Durable reports whether what is committed outlasts this run.
func (s *Store) Durable() bool { return !s.db.scratch }
