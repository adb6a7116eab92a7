package operator

import (
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// farAhead is how far past the wall clock a time is taken to be a mistake.
const farAhead = 24 * time.Hour

// FarFuture reports whether a time is so far ahead of the wall clock that it must
// expire nothing, even of its own key.
func FarFuture(at, now event.Time) bool { return at > now.Add(farAhead) }

// Behind returns the time that lies a lateness, or a late limit, before another.
// That is NoTime for config.NeverLate.
func Behind(at event.Time, by time.Duration) event.Time {
	if by == config.NeverLate {
		return event.NoTime
	}
	return at.Add(-by)
}

// MaxLateLimit returns the longest late_limit of any input.
func (env *Env) MaxLateLimit() (limit time.Duration) {
	for _, own := range env.lateLimits {
		limit = max(limit, own)
	}
	return limit
}

// HorizonOf returns the horizon that an event's own partition sets it. A step
// judges the event by the greater of that and its own.
func (env *Env) HorizonOf(e *event.Event) event.Time {
	if e.Newest == event.NoTime {
		return event.NoTime
	}
	return Behind(e.Newest, env.lateLimits[env.inputOf(e)])
}

// inputOf returns the number of an event's input, or 0 if the pipeline has none of that name.
func (env *Env) inputOf(e *event.Event) int {
	for i := len(env.lateLimits) - 1; i > 0; i-- {
		if env.Pipeline.Inputs[i].Name == e.Input {
			return i
		}
	}
	return 0
}
