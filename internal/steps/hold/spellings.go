package hold

import (
	"bytes"
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// spellings leads from a normalized table's keys to the parked ones, which are
// stored as the events spell them. It is the step's local state:
//
//	's' table key   the other spellings of that key, each after its length
//
// It is only an aid. Whenever a task opens, it adds what is missing there and sweeps
// out what is stale, since the state may be from other tasks or other settings.
type spellings struct {
	local *state.Local
	piece []byte
}

const spellingsPrefix = 's'

func (s *spellings) pieceOf(normal []byte) []byte {
	s.piece = append(append(s.piece[:0], spellingsPrefix), normal...)
	return s.piece
}

func (s *spellings) load(normal []byte) [][]byte { return cutSpellings(s.local.Get(s.pieceOf(normal))) }

func cutSpellings(stored []byte) (keys [][]byte) {
	for stored = bytes.Clone(stored); len(stored) > 0; {
		key, rest, ok := event.CutSized(stored)
		if !ok {
			break
		}
		keys, stored = append(keys, key), rest
	}
	return keys
}

func (s *spellings) save(normal []byte, keys [][]byte) {
	if len(keys) == 0 {
		s.local.Delete(s.pieceOf(normal))
		return
	}
	var stored []byte
	for _, key := range keys {
		stored = event.AppendSized(stored, key)
	}
	s.local.Set(s.pieceOf(normal), stored)
}

// add reports whether it had to store anything.
func (s *spellings) add(key, normal []byte) bool {
	if bytes.Equal(key, normal) {
		return false
	}
	keys := s.load(normal)
	if slices.ContainsFunc(keys, func(known []byte) bool { return bytes.Equal(known, key) }) {
		return false
	}
	s.save(normal, append(keys, key))
	return true
}

func (s *spellings) remove(key, normal []byte) {
	if !bytes.Equal(key, normal) {
		s.save(normal, slices.DeleteFunc(s.load(normal), func(known []byte) bool { return bytes.Equal(known, key) }))
	}
}

// sweep removes the stale spellings of the table keys from one on, until it has done
// about maxBatchBytes. It returns the key to go on from, or nil.
func (s *spellings) sweep(from []byte, isStale func(key, normal []byte) bool) (next []byte) {
	sizeBytes := 0
	for piece, stored := range s.local.Pieces(bytes.Clone(s.pieceOf(from))) {
		normal := bytes.Clone(piece[1:])
		if sizeBytes >= maxBatchBytes {
			return normal
		}
		sizeBytes += len(piece) + len(stored) + keyOverheadBytes
		keys := cutSpellings(stored)
		count := len(keys)
		keys = slices.DeleteFunc(keys, func(key []byte) bool { return isStale(key, normal) })
		if len(keys) < count {
			s.save(normal, keys)
		}
	}
	return nil
}

// of yields each of a table's keys, and its other spellings.
func (s *spellings) of(normals iter.Seq[[]byte]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for normal := range normals {
			if !yield(normal) {
				return
			}
			for _, key := range s.load(normal) {
				if !yield(key) {
					return
				}
			}
		}
	}
}
