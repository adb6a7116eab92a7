// Package retry waits out the outages of a source.
package retry

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"example.com/garnish/internal/source"
)

const (
	firstPause        = 100 * time.Millisecond
	longestPause      = 5 * time.Second
	longestRetryAfter = 5 * time.Minute
	reminderInterval  = 30 * time.Second
)

type neverKey struct{}

// Never returns a context under which Do tries only once, for a check that
// should report an outage and not sit through it.
func Never(ctx context.Context) context.Context { return context.WithValue(ctx, neverKey{}, true) }

// Do calls try until it returns anything but a *source.OutageError, and returns
// that. If ctx ends first it returns ctx's error. The log hears what is being
// waited for, and why, at once and then twice a minute at most.
func Do(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	var began, logged time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		outage, down := errors.AsType[*source.OutageError](err)
		if !down {
			if err == nil && !began.IsZero() {
				log.Info(what+" answers again", "after", time.Since(began).Round(time.Millisecond))
			}
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if ctx.Value(neverKey{}) != nil {
			return err
		}
		if began.IsZero() {
			began = time.Now()
		}
		if logged.IsZero() || time.Since(logged) >= reminderInterval {
			logged = time.Now()
			log.Warn("waiting for "+what, "cause", err)
		}
		// Jitter keeps those who failed together from coming back together.
		jittered := pause - rand.N(pause/4)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(jittered, min(outage.RetryAfter, longestRetryAfter))):
		}
	}
}
