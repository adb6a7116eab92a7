package operator

import (
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// farAhead is how far past the wall clock a time is taken to be a mistake.
const farAhead = 24 * time.Hour

// FarFuture reports whether a time is so far ahead of the wall clock that it must
// move no watermark and expire nothing.
func FarFuture(at, now event.Time) bool { return at > now.Add(farAhead) }

// WatermarkAfter returns the watermark that an event's time vouches for, or NoTime.
func WatermarkAfter(at, now event.Time, lateness time.Duration) event.Time {
	if lateness == config.NeverLate || FarFuture(at, now) {
		return event.NoTime
	}
	return at.Add(-lateness)
}
