package features

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// warm announces the head that an event a little after this one will need.
func (in *instance) warm(e *event.Event) {
	if ahead := e.Ahead(state.WarmAhead); ahead != nil && ahead.Fate == event.Held && ahead.Step == e.Step {
		head, _ := wire.CutField(ahead.Note)
		in.space.Warm(head)
	}
}
