package state

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// A Store is the state of one task. It, and all that it hands out, is for one
// goroutine at a time.
//
// The first error sticks: from then on reads find nothing, changes are
// ignored, and Err and Commit return it.
type Store struct {
	db     *DB
	task   int
	prefix []byte
	err    error
	closed bool

	spaces  map[spaceID]*Space
	regions map[regionID]*region
	meta    *region
	names   *region

	cache cache
	dirty []entryID // in order of first change
	drops []spaceID // not yet committed; they come before all in dirty
	undo  undoLog
	// expectedBytes is for changes that steps have yet to make.
	expectedBytes int64
	fullBytes     int64 // the most changes that Full allows, however much memory there is

	epoch     uint64 // changes when what a scan has fetched may be out of date
	idleScans []*scan
}

func newStore(db *DB, task int) *Store {
	s := &Store{
		db:      db,
		task:    task,
		prefix:  binary.BigEndian.AppendUint32(nil, uint32(task)),
		spaces:  map[spaceID]*Space{},
		regions: map[regionID]*region{},
		cache:   newCache(),

		fullBytes: maxDirtyBytes,
	}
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
		if r.front != nil {
			r.front.stale = true
		}
	}
}

func (s *Store) failDamaged(key []byte) {
	s.fail(fmt.Errorf("the stored key %x is damaged; restore the folder from a copy", key))
}

// Close drops the uncommitted changes and gives the cache back to the DB.
func (s *Store) Close() {
	if s.closed {
		return
	}
	s.closed = true
	s.fail(fmt.Errorf("task %d is %w", s.task, errClosed))
	s.reset()
	s.db.storeCount.Add(-1)
	s.db.openTasks.Delete(s.task)
}

// Wipe deletes all of the task's state, at once and durably. Its spaces stay
// usable.
func (s *Store) Wipe() error {
	if s.err != nil {
		return s.err
	}
	s.fail(s.db.write(0, true, func(batch *pebble.Batch) error {
		return batch.DeleteRange(s.prefix, appendLimit(nil, s.prefix), nil)
	}))
	s.reset()
	return s.err
}

// reset makes the store's memory that of an empty task.
func (s *Store) reset() {
	s.cache = newCache()
	s.dirty = nil
	s.drops = nil
	s.idleScans = nil
	s.undo = undoLog{point: s.undo.point + 1}
	s.epoch, s.expectedBytes = s.epoch+1, 0
	for _, r := range s.regions {
		r.order = nil
		r.emptied()
	}
	for _, space := range s.spaces {
		space.registered = false
	}
}

// Meta returns a copy of a value of the runner's own, or nil.
func (s *Store) Meta(name string) []byte {
	return slices.Clone(s.meta.get(s.meta.key([]byte(name))))
}

// SetMeta sets a value of the runner's own, or deletes it if value is nil. It
// is rolled back, committed and listed in Changes like any other change.
func (s *Store) SetMeta(name string, value []byte) {
	s.meta.put(s.meta.key([]byte(name)), presenceOf(value), value)
}

func presenceOf(value []byte) presence {
	if value == nil {
		return absent
	}
	return present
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
	if stored := s.names.get(s.nameKey(id)); stored != nil {
		other = string(stored)
	} else if space := s.spaces[id]; space != nil {
		other = space.name
	}
	if other != name {
		s.fail(fmt.Errorf("the names %q and %q have the same hash, so their state would mix; rename %[2]q", other, name))
	}
}

func (s *Store) nameKey(id spaceID) []byte { return id.appendTo(s.names.key(nil)) }

func (s *Store) spacePrefix(id spaceID) []byte { return id.appendTo(slices.Clone(s.prefix)) }

// Spaces returns the sorted names of the spaces that hold anything.
func (s *Store) Spaces() []string {
	var names []string
	s.names.pieces(s.names.prefix, len(s.names.prefix), func(_, name []byte) bool {
		if s.holdsAnything(spaceIDOf(string(name))) {
			names = append(names, string(name))
		}
		return true
	})
	slices.Sort(names)
	return names
}

func (s *Store) holdsAnything(id spaceID) bool {
	for _, e := range s.cache.all() {
		if e.region.space == id && e.now == present {
			return true
		}
	}
	if slices.Contains(s.drops, id) {
		return false
	}
	prefix := s.spacePrefix(id)
	disk := reader{store: s, limit: appendLimit(nil, prefix)}
	disk.seek(prefix)
	key, _ := disk.first(prefix)
	return key != nil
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
	s.names.put(s.nameKey(id), absent, nil)
	s.Begin()
	s.epoch++
	s.dirty = slices.DeleteFunc(s.dirty, func(e entryID) bool { return s.cache.at(e).region.space == id })
	for entryID, e := range s.cache.all() {
		if e.region.space == id {
			s.cache.remove(entryID)
		}
	}
	// These regions stay complete until the commit, since all that they gain is
	// dirty; so nothing reads what Pebble still has of them.
	for _, r := range s.regions {
		if r.space == id {
			r.emptied()
		}
	}
	if space := s.spaces[id]; space != nil {
		space.registered = false
	}
	if !slices.Contains(s.drops, id) {
		s.drops = append(s.drops, id)
	}
}

// Durable reports whether what is committed outlasts this run.
func (s *Store) Durable() bool { return !s.db.scratch }
