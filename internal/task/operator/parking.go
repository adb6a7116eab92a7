package operator

import (
	"iter"
	"slices"
	"strings"

	"example.com/garnish/internal/data/event"
)

// Parking is a Buffer that can show people the events that it keeps back. Its
// methods change nothing.
type Parking interface {
	Buffer
	// ParkedSince returns the wall time at which the oldest was parked, or NoTime.
	ParkedSince() event.Time
	// ParkedFrom yields the events whose place is at least from, in order of place.
	ParkedFrom(from uint64) iter.Seq[Parked]
}

// Parked is an event that is kept back. It is valid until the next is yielded.
type Parked struct {
	Place uint64
	Since event.Time // on the wall clock
	Keys  []string   // what it waits on
	JSON  []byte
	// Stored is the whole event, as event.AppendStored writes it.
	Stored []byte
}

// KeyCounter is a Buffer that can tell which keys its events are kept back for. Its
// methods change nothing, and read at most limit entries of the state.
type KeyCounter interface {
	Buffer
	CountByKey(limit int) []KeyCount
	// OldestOf returns the first event of a KeyCount's key as event.AppendStored writes it, or nil.
	OldestOf(key string, limit int) (stored []byte)
}

// KeyCount is the events that are kept back for one key.
type KeyCount struct {
	Key    string // as people are shown it
	Events int64
	Since  event.Time // when the oldest was parked, on the wall clock, or NoTime
}

// KeyCounterOf returns nil for a buffer that cannot tell its keys.
func KeyCounterOf(buffer Buffer) KeyCounter {
	switch b := buffer.(type) {
	case KeyCounter:
		return b
	case Parking:
		return parkingCounter{b}
	}
	return nil
}

// parkingCounter counts by reading the oldest events.
type parkingCounter struct{ Parking }

func (c parkingCounter) oldest(limit int) iter.Seq2[string, Parked] {
	return func(yield func(string, Parked) bool) {
		for parked := range c.ParkedFrom(0) {
			if limit == 0 || !yield(strings.Join(parked.Keys, " · "), parked) {
				return
			}
			limit--
		}
	}
}

func (c parkingCounter) CountByKey(limit int) (counts []KeyCount) {
	places := map[string]int{}
	for key, parked := range c.oldest(limit) {
		place, seen := places[key]
		if !seen {
			place = len(counts)
			places[key] = place
			counts = append(counts, KeyCount{Key: key, Since: parked.Since})
		}
		counts[place].Events++
	}
	return counts
}

func (c parkingCounter) OldestOf(wanted string, limit int) (stored []byte) {
	for key, parked := range c.oldest(limit) {
		if key == wanted {
			return slices.Clone(parked.Stored)
		}
	}
	return nil
}
