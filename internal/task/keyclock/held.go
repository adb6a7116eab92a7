package keyclock

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// These have a step's Apply spell an event's key, on any core, and leave it in the event's Note.

// Hold marks an event as Held if it has a key, and reports whether it has.
func (k Key) Hold(e *event.Event) bool {
	arena := e.Arena()
	note, ok := k.AppendKey(wire.AppendField(arena.Tail(), nil), e)
	if ok {
		e.Note = arena.Keep(note)
		e.Fate = event.Held
	}
	return ok
}

// HoldFor is Hold that also locates one piece of the key.
func (k Key) HoldFor(e *event.Event, piece []byte) bool {
	if !k.Hold(e) {
		return false
	}
	arena := e.Arena()
	key := HeldKey(e)
	locator := arena.Keep(state.AppendLocator(arena.Tail(), key, piece))
	e.Note = arena.Keep(append(wire.AppendField(arena.Tail(), locator), key...))
	return true
}

// HeldKey returns the key that Hold found.
func HeldKey(e *event.Event) []byte {
	_, key := wire.CutField(e.Note)
	return key
}

// HeldLocator returns what HoldFor located, or nil after Hold.
func HeldLocator(e *event.Event) state.Locator {
	locator, _ := wire.CutField(e.Note)
	return locator
}

// HeldAhead returns the event whose state should be warmed now, if e's step holds it.
func HeldAhead(e *event.Event) *event.Event {
	ahead := e.Ahead(state.WarmAhead)
	if ahead == nil || ahead.Fate != event.Held || ahead.Step != e.Step || ahead.Note == nil {
		return nil
	}
	return ahead
}
