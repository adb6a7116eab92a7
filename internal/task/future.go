package task

import (
	"slices"

	"example.com/garnish/internal/data/event"
)

const maxFutureTimes = 32

// futureTimes are event times that are ahead of the wall clock, in order. Where
// there are too many, those closest to their neighbours go. The first and the last
// stay, so that only makes the watermark move in longer steps.
type futureTimes []event.Time

// add reports whether the time is new.
func (f *futureTimes) add(at event.Time) bool {
	i, known := slices.BinarySearch(*f, at)
	if known {
		return false
	}
	times := slices.Insert(*f, i, at)
	if len(times) > maxFutureTimes {
		closest := 1
		for i := 2; i < len(times)-1; i++ {
			if times[i+1]-times[i-1] < times[closest+1]-times[closest-1] {
				closest = i
			}
		}
		times = slices.Delete(times, closest, closest+1)
	}
	*f = times
	return true
}

// takeUpTo removes the times that a wall time has reached, and returns the last, or NoTime.
func (f *futureTimes) takeUpTo(now event.Time) event.Time {
	reached := event.NoTime
	for len(*f) > 0 && (*f)[0] <= now {
		reached = (*f)[0]
		*f = slices.Delete(*f, 0, 1)
	}
	return reached
}
