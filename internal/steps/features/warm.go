package features

import (
	"example.com/garnish/internal/aggregate"
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/state"
)

// warm fetches, every so many events, the heads that the next ones will need.
func (in *instance) warm(e *event.Event) {
	if in.warmed--; in.warmed > 0 {
		return
	}
	in.warmed = state.WarmKeys
	var room [state.WarmKeys][]byte
	keys := room[:0]
	for next, left := e.Next(), len(room); next != nil && left > 0; next, left = next.Next(), left-1 {
		if next.Fate == event.Held && next.Step == e.Step {
			key, _ := aggregate.CutField(next.Note)
			keys = append(keys, key)
		}
	}
	in.space.Warm(keys, headPiece)
}
