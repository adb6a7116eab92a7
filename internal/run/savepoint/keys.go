package savepoint

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"example.com/garnish/internal/state"
)

// Census counts what a step holds.
type Census struct {
	Step
	Keys, Timers, Parked int64
}

// Count reads through a step's state. scratch is as for Keys.
func (c *Contents) Count(s Step, scratch *state.Store) (Census, error) {
	census := Census{Step: s}
	for range c.Keys(s, scratch) {
		census.Keys++
	}
	for _, store := range c.Stores {
		if s.Parks() {
			buffer, err := s.export().OpenBuffer(nil, store, s.ID)
			if err != nil {
				return census, err
			}
			census.Parked += buffer.Len()
			continue
		}
		if count := s.export().CountParked; count != nil {
			held, err := count(store.Space(s.ID))
			if err != nil {
				return census, err
			}
			census.Parked += held
		}
		for range store.Space(s.ID).Entries(state.TimerEntry) {
			census.Timers++
		}
	}
	return census, cmp.Or(c.Err(), scratch.Err())
}

// Keys yields the keys that have values, and then those that have only timers.
// Each is valid until the next. Those may be more than memory holds, so it notes them in a
// scratch store, which must have nothing for the step. Check Err of both afterwards.
func (c *Contents) Keys(s Step, scratch *state.Store) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if s.Parks() {
			return
		}
		given := scratch.Space(s.ID)
		for _, store := range c.Stores {
			space := store.Space(s.ID)
			for key := range space.Keys() {
				if !yield(key) {
					return
				}
			}
			for timer := range space.Entries(state.TimerEntry) {
				if given.Get(timer.Key, nil) != nil || hasValues(space, timer.Key) {
					continue
				}
				given.Set(timer.Key, nil, nil)
				scratch.Begin()
				if scratch.Full() {
					if err := scratch.Commit(false); err != nil {
						return
					}
				}
				if !yield(timer.Key) {
					return
				}
			}
		}
	}
}

func hasValues(space *state.Space, key []byte) bool {
	for range space.Pieces(key, nil) {
		return true
	}
	return false
}

// Holder returns the store that has a key's values or timers, or nil.
func (c *Contents) Holder(step string, key []byte) *state.Store {
	if i := slices.IndexFunc(c.Stores, func(store *state.Store) bool { return hasValues(store.Space(step), key) }); i >= 0 {
		return c.Stores[i]
	}
	for _, store := range c.Stores {
		for range OfKey(store, step, key) {
			return store
		}
	}
	return nil
}

// OfKey returns a key's values and timers. Finding the timers takes a look at all of the step's.
func OfKey(store *state.Store, step string, key []byte) Records {
	return func(yield func(*Record, error) bool) {
		space := store.Space(step)
		record := &Record{Owner: step, Entry: state.Entry{Kind: state.KeyedEntry, Key: key}}
		for record.Piece, record.Value = range space.Pieces(key, nil) {
			if !yield(record, nil) {
				return
			}
		}
		for record.Entry = range space.Entries(state.TimerEntry) {
			if bytes.Equal(record.Key, key) && !yield(record, nil) {
				return
			}
		}
		if err := store.Err(); err != nil {
			yield(nil, err)
		}
	}
}
