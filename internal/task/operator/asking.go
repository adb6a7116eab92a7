package operator

import (
	"context"
	"errors"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
)

// ErrUnready is returned by the Open of a trial, while the step has too much to do before its next event.
var ErrUnready = errors.New("it is catching up with a change")

// Immediate is a Stateful step whose state is only the events that wait in it, so that a trial needs none.
type Immediate interface {
	Step
	// Finish gives events that Apply held, and that are Active again, what they would get if none waited.
	Finish(ctx context.Context, tables *catalog.Tables, events []*event.Event) error
}

// FeatureReader is an Instance that has features by key.
type FeatureReader interface {
	// ReadFeatures returns a JSON object, and the time of the key's latest event or NoTime. It changes nothing.
	ReadFeatures(key []byte, at event.Time) (features []byte, latest event.Time)
}
