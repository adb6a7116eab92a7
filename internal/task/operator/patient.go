package operator

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
)

// Patient is a Stateful step whose only state is the events that wait for a table. Another
// step can do that waiting for it.
type Patient interface {
	Stateful
	Patience() Patience
	// ApplyNow is Apply for events whose delay is over. With holdMisses, one that
	// would wait for its row is left as it was, and Held.
	ApplyNow(tables *catalog.Tables, events []*event.Event, holdMisses bool)
}

// Patience is how long events wait for a table.
type Patience struct {
	Table int
	// Delay is how long each waits for a newer version, and Wait how long a miss waits for its row.
	Delay, Wait time.Duration
	// EventClock says that Wait is measured on the watermark.
	EventClock bool
}

// Warmer is a Step that is about to be applied to events one at a time, and can fetch their rows together.
type Warmer interface {
	// Warm changes no event.
	Warm(tables *catalog.Tables, events []*event.Event)
}
