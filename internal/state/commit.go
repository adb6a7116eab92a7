package state

import (
	"fmt"
	"iter"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"example.com/garnish/internal/base/keysort"
)

const (
	// maxDirtyBytes leaves one event room under maxBatchBytes. It is no lower since, once
	// the keys in use pass it, a key is stored again nearly every time that it changes.
	maxDirtyBytes = 1 << 30
	// maxBatchBytes is well under the size at which Pebble panics.
	maxBatchBytes = math.MaxInt32
	// recordOverheadBytes covers a record's kind and lengths in a batch.
	recordOverheadBytes = 11
)

// Dirty reports whether anything has been changed since the last commit.
func (s *Store) Dirty() bool { return len(s.dirty) > 0 || len(s.drops) > 0 }

// Full reports that the uncommitted changes have reached their share of
// memory. Further changes are taken, but the caller should commit.
func (s *Store) Full() bool {
	return s.cache.dirtyBytes+s.undo.sizeBytes()+s.expectedBytes >= min(s.db.share()/2, s.fullBytes)
}

// KeepCommitsNear has Full report no later than at this many bytes of changes, in place
// of what it was told before.
func (s *Store) KeepCommitsNear(bytes int64) { s.fullBytes = min(bytes, maxDirtyBytes) }

// Expect has Full count changes that a step has gathered and will make before the
// next commit. The step takes the bytes back, as a negative number, when it does.
func (s *Store) Expect(bytes int64) { s.expectedBytes += bytes }

// Changes yields the records of a changelog for the uncommitted changes: each
// key once, with its value, or nil for a delete. They name no task, must be
// restored in order, and may be compacted by key. The slices are valid until
// the store next changes. Check Err before publishing them.
func (s *Store) Changes() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for _, id := range s.drops {
			// Not a delete, which compaction would discard before what it covers.
			if !yield(id.appendTo(append(ownSpace.appendTo(nil), kindDrop)), []byte{1}) {
				return
			}
		}
		for _, id := range s.dirty {
			if e := s.cache.at(id); needsWriting(e) && !yield(e.key()[taskBytes:], e.value()) {
				return
			}
		}
	}
}

func needsWriting(e *entry) bool { return e.now == present || e.stored != absent }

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
	r := s.region(a.regionID)
	r.put(r.key(a.rest), presenceOf(value), value)
	s.Begin()
}

// Commit writes all changes atomically. With sync, they and all earlier
// commits outlast a crash of the machine. After an error, only opening the DB
// again tells whether the commit took place.
func (s *Store) Commit(sync bool) error {
	if s.err != nil {
		return s.err
	}
	s.Begin()
	sizeBytes := int64(64 + 32*len(s.drops))
	written := make([]entryID, 0, len(s.dirty))
	for _, id := range s.dirty {
		if e := s.cache.at(id); needsWriting(e) {
			sizeBytes += int64(len(e.data)) + recordOverheadBytes
			written = append(written, id)
		}
	}
	if sizeBytes > maxBatchBytes {
		s.fail(fmt.Errorf("one commit changes %d MiB, which is over the limit of 2 GiB; change less state per event", sizeBytes>>20))
		return s.err
	}
	// Pebble takes keys several times faster in order.
	keysort.Sort(written, func(id entryID) []byte { return s.cache.at(id).key()[taskBytes:] })
	s.fail(s.db.write(int(sizeBytes), sync, func(batch *pebble.Batch) error { return s.fill(batch, written) }))
	if s.err != nil {
		return s.err
	}
	s.settle()
	return nil
}

func (s *Store) fill(batch *pebble.Batch, written []entryID) error {
	for _, id := range s.drops {
		prefix := s.spacePrefix(id)
		if err := batch.DeleteRange(prefix, appendLimit(nil, prefix), nil); err != nil {
			return err
		}
	}
	for _, id := range written {
		var err error
		if e := s.cache.at(id); e.now == present {
			err = batch.Set(e.key(), e.value(), nil)
		} else {
			err = batch.Delete(e.key(), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settle makes the cache clean after a commit.
func (s *Store) settle() {
	for _, r := range s.regions {
		if r.front != nil && r.order != nil {
			r.order.clear() // all its timers leave the cache, and this is faster than one by one
		}
	}
	for _, id := range s.dirty {
		e := s.cache.at(id)
		if front := e.region.front; front != nil && needsWriting(e) {
			front.committed(e)
		}
		e.stored = e.now
		s.cache.setDirty(e, false)
		if !e.region.keeps(e) {
			s.cache.remove(id)
		}
	}
	s.dirty, s.drops = s.dirty[:0], s.drops[:0]
	s.epoch++
	s.cache.trim(s.db.share())
}
