package event

import (
	"cmp"
	"math"
	"time"
)

// Time is an instant in nanoseconds since the Unix epoch. Instants outside the
// years 1678 to 2262 are held as MinTime or MaxTime.
type Time int64

// The special times. NoTime sorts before every other.
const (
	NoTime  Time = math.MinInt64
	MinTime Time = math.MinInt64 + 1
	MaxTime Time = math.MaxInt64
)

var (
	earliest = MinTime.Std()
	latest   = MaxTime.Std()
)

// TimeOf returns t as a Time, or MinTime or MaxTime if it lies beyond them.
func TimeOf(t time.Time) Time {
	switch {
	case t.Before(earliest):
		return MinTime
	case t.After(latest):
		return MaxTime
	}
	return Time(t.UnixNano())
}

// Std returns the instant in UTC.
func (t Time) Std() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns t+d, stopping at MinTime and MaxTime. NoTime stays NoTime.
func (t Time) Add(d time.Duration) Time {
	sum := t + Time(d)
	switch {
	case t == NoTime:
		return NoTime
	case d > 0 && sum < t:
		return MaxTime
	case d < 0 && sum > t:
		return MinTime
	default:
		return max(sum, MinTime)
	}
}

// AppendRFC3339 appends the instant in UTC, with no quotes and with as many
// digits of a second as it needs.
func (t Time) AppendRFC3339(dst []byte) []byte { return t.Std().AppendFormat(dst, time.RFC3339Nano) }

// Zones are the zones that apply where a time or a function names none. Nil is UTC.
type Zones struct {
	// Local is the zone of times that are written with no offset.
	Local *time.Location
	// Calendar is the zone in which other times have their hours and days.
	Calendar *time.Location
}

// Of returns the zone whose clocks show a time that was, or was not, written with no offset.
func (z Zones) Of(local bool) *time.Location {
	if local {
		return cmp.Or(z.Local, time.UTC)
	}
	return cmp.Or(z.Calendar, time.UTC)
}
