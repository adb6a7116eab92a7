// Package wait lets time pass, and waits out the outages of a source.
package wait

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"example.com/garnish/connector"
)

const (
	firstPause        = 100 * time.Millisecond
	longestPause      = 5 * time.Second
	longestRetryAfter = 5 * time.Minute
	reminderInterval  = 30 * time.Second
)

// ErrGaveUp is wrapped by the error of an output that was still being waited for when
// its time ran out. Unlike a cancelled read, that leaves work undone.
var ErrGaveUp = errors.New("gave up waiting for it as the run was ending")

// Policy says what is done about an outage.
type Policy uint8

const (
	// Forever sits through it.
	Forever Policy = iota
	// Never reports it, as a check should.
	Never
)

// Do is Retry, unless the policy is to try only once.
func (p Policy) Do(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	if p == Never {
		return try()
	}
	return Retry(ctx, log, what, try)
}

// Retry calls try until it returns anything but a *connector.OutageError, and returns
// that. If ctx ends first it returns ctx's error. The log hears what is being
// waited for, and why, at once and then twice a minute at most.
func Retry(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	return Follow(ctx, log, what, func(func()) error { return try() })
}

// Follow is Retry for a try that does not return while all is well. That calls
// answered, from any goroutine, whenever it has seen that the outage is over.
func Follow(ctx context.Context, log *slog.Logger, what string, try func(answered func()) error) error {
	var (
		began, logged time.Time
		waiting       *waiter
		answered      = func() {}
	)
	defer func() { answered() }()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try(answered)
		outage, down := errors.AsType[*connector.OutageError](err)
		if !down {
			if err == nil && !began.IsZero() {
				log.Info(what+" answers again", "after", time.Since(began).Round(time.Millisecond))
			}
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if began.IsZero() {
			began = time.Now()
			waiting = newWaiter(log, what)
			answered = waiting.leave
		}
		waiting.failed(err)
		if logged.IsZero() || time.Since(logged) >= reminderInterval {
			logged = time.Now()
			log.Warn("waiting for "+what, "cause", err)
		}
		// Jitter keeps those who failed together from coming back together.
		jittered := pause - rand.N(pause/4)
		if !For(ctx, max(jittered, min(outage.RetryAfter, longestRetryAfter))) {
			return ctx.Err()
		}
		waiting.tries()
	}
}
