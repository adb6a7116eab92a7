package keyclock

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// Hold has a step's Apply spell an event's key, on any core. If there is one, it marks the
// event as Held and reports so. The event's Note is then not nil, even for an empty key.
func (k Key) Hold(e *event.Event) bool {
	arena := e.Arena()
	key, ok := k.AppendKey(arena.Tail(), e)
	if ok {
		e.Note = arena.Keep(key)
		e.Fate = event.Held
	}
	return ok
}

// HeldKey returns the key that Hold found.
func HeldKey(e *event.Event) []byte { return e.Note }

// HeldAhead returns the event whose state should be warmed now, if e's step holds it.
func HeldAhead(e *event.Event) *event.Event {
	ahead := e.Ahead(state.WarmAhead)
	if ahead == nil || ahead.Fate != event.Held || ahead.Step != e.Step || ahead.Note == nil {
		return nil
	}
	return ahead
}
