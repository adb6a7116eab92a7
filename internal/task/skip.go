package task

import (
	"sync/atomic"

	"example.com/garnish/internal/data/event"
)

// Skip is an event that the user wants left out.
type Skip struct {
	Place event.Place
	// Met is set once the event has been left out.
	Met atomic.Bool
}

func (t *Task) skips(e *event.Event) (named bool) {
	for _, skip := range t.Skips {
		if skip.Place == e.Place {
			skip.Met.Store(true)
			named = true
		}
	}
	return named
}
