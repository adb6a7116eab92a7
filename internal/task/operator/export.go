package operator

import (
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/waitqueue"
)

// Export is what a savepoint must know of a kind of step whose state is more than
// independent entries. It belongs to the kind and not to a step, because a state
// folder can be read with no pipeline at hand. Every field is optional.
type Export struct {
	// Transient says that the state is events on their way through the step, of which a savepoint can have none.
	Transient bool
	// OpenBuffer is set if the state is parked events and nothing else. These are
	// saved as events, and parked again one by one. The step may be nil.
	OpenBuffer func(step Stateful, store *state.Store, id string) (SavedBuffer, error)
	// Recognizes reports whether a space of unknown origin belongs to this kind.
	Recognizes func(space *state.Space) bool
	// CountParked counts the events that the entries of a space hold.
	CountParked func(space *state.Space) (int64, error)
	// GroupOf returns the local piece that stands for a piece and all others that
	// must come from the same task, where the state of several tasks is pooled.
	GroupOf func(piece []byte) []byte
}

// SavedBuffer is the parked events of one step in one task, while that is not running.
type SavedBuffer interface {
	Flusher
	Len() int64
	// Missing yields the events that wait for a row, oldest first. Each is valid until the next.
	Missing() iter.Seq2[SavedEvent, error]
	// Delayed is like Missing, for the events that wait for their table's delay.
	Delayed() iter.Seq2[SavedEvent, error]
	// Add parks an event behind all others. e is saved.Event, restored.
	Add(e *event.Event, saved SavedEvent) error
}

// SavedEvent is a parked event, apart from any task.
type SavedEvent struct {
	Event []byte // as Event.AppendStored writes it
	Since waitqueue.Moment
	// Due is when its table's delay is over, or NoTime if it waits for a row.
	Due event.Time
	// OrderLine and KeyLine name its lines for keep_order and max_per_key.
	OrderLine, KeyLine []byte
	// Superseded says that it has lost its place in KeyLine, and is about to leave.
	Superseded bool
}
