package operator

import (
	"iter"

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
}
