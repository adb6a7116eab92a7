package monitor

import (
	"context"
	"encoding/json"
	"time"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Features is those of one key.
type Features struct {
	AsOf time.Time `json:"as_of"`
	// Latest is the time of the key's latest event. It is zero if nothing is stored for the key.
	Latest   time.Time       `json:"latest,omitzero"`
	Features json.RawMessage `json:"features"`
}

// Features returns those of a key at a time, or now if that is zero.
func (a *Asker) Features(ctx context.Context, name string, key []string, at time.Time) (f Features, err error) {
	link, err := a.linkNumber(name)
	if err != nil {
		return f, err
	}
	settings := a.plan.Pipeline.Steps[link].Features
	switch {
	case settings == nil:
		return f, errorOf(ErrBadRequest, "step %s is not a features step", name)
	case len(key) != len(settings.Key):
		return f, errorOf(ErrBadRequest, "the key of step %s has %d part(s), and %d came; give key once for each", name, len(settings.Key), len(key))
	case at.IsZero():
		at = time.Now()
	}
	asOf := event.TimeOf(at)
	if asOf == event.MinTime || asOf == event.MaxTime {
		return f, errorOf(ErrBadRequest, "at must lie between the years 1678 and 2261")
	}
	f.AsOf = asOf.Std()
	stored := event.KeyOfTexts(key, 0)
	latest := event.NoTime
	err = a.whileShown(ctx, func(ctx context.Context) error {
		return a.visit(ctx, link, stored, func(host explain.Host) error {
			f.Features, latest = host.Instance(link-host.First).(operator.FeatureReader).ReadFeatures(stored, asOf)
			return nil
		})
	})
	if latest != event.NoTime {
		f.Latest = latest.Std()
	}
	return f, err
}
