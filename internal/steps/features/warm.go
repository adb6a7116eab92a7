package features

import (
	"example.com/garnish/internal/aggregate"
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/state"
)

// warm announces the head that an event a little after this one will need.
func (in *instance) warm(e *event.Event) {
	if ahead := e.Ahead(state.WarmAhead); ahead != nil && ahead.Fate == event.Held && ahead.Step == e.Step {
		head, _ := aggregate.CutField(ahead.Note)
		in.space.Warm(head)
	}
}
