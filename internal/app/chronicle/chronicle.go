// Package chronicle keeps a day of a run's figures, and a timeline of what
// happened to it, in bounded space. It reads no clock.
package chronicle

import (
	"maps"
	"slices"
	"time"

	"example.com/garnish/internal/base/report"
)

// Day is how far back a Chronicle goes.
const Day = 24 * time.Hour

// resolution is how finely figures are kept, and for how long.
type resolution struct{ step, span time.Duration }

// Every sample is added to a bucket of each resolution, so none is ever made from another.
var resolutions = [...]resolution{{5 * time.Second, 15 * time.Minute}, {time.Minute, time.Hour}, {5 * time.Minute, Day}}

// Figures is what happened in a stretch of time. A figure's name is its measure
// and, after a space, the step or the output that it is of.
type Figures struct {
	Time time.Time `json:"time"` // of its beginning
	// Seconds is how much of it was watched.
	Seconds float64            `json:"seconds"`
	Sums    map[string]float64 `json:"sums"`
	// Peaks are the greatest values of levels, such as a lag.
	Peaks    map[string]float64 `json:"peaks"`
	Notables []report.Notable   `json:"notables,omitempty"`
}

// NewFigures returns those of a stretch in which nothing has happened yet.
func NewFigures(at time.Time) Figures {
	return Figures{Time: at, Sums: map[string]float64{}, Peaks: map[string]float64{}}
}

// add leaves the notables to the caller.
func (f *Figures) add(other *Figures) {
	f.Seconds += other.Seconds
	for name, value := range other.Sums {
		if value != 0 {
			f.Sums[name] += value
		}
	}
	for name, value := range other.Peaks {
		f.Peaks[name] = max(f.Peaks[name], value)
	}
}

// Chronicle is not safe for concurrent use. The zero value is empty.
type Chronicle struct {
	buckets  [len(resolutions)][]Figures // each in order of time
	timeline []Entry                     // in the order in which they were noted
}

// Add takes in a sample that ends at a time.
func (c *Chronicle) Add(sample *Figures, end time.Time) {
	notables := choose(sample.Notables, openRoom)
	for i, r := range resolutions {
		start := end.Truncate(r.step).UTC()
		// Buckets from the future are those of a clock that has been set back.
		buckets := slices.DeleteFunc(c.buckets[i], func(b Figures) bool { return b.Time.After(start) || start.Sub(b.Time) > r.span })
		if len(buckets) == 0 || !buckets[len(buckets)-1].Time.Equal(start) {
			if len(buckets) > 0 {
				closed := &buckets[len(buckets)-1]
				closed.Notables = choose(closed.Notables, closedRoom)
			}
			buckets = append(buckets, NewFigures(start))
		}
		open := &buckets[len(buckets)-1]
		open.add(sample)
		open.Notables = choose(slices.Concat(open.Notables, notables), openRoom)
		c.buckets[i] = buckets
	}
	c.timeline = slices.DeleteFunc(c.timeline, func(e Entry) bool { return end.Sub(e.Time) > Day })
}

// Range is the part of a chronicle that ends at some time. It shares nothing with that.
type Range struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Step is the length of a point, in seconds.
	Step float64 `json:"step"`
	// Points leave out the stretches in which nothing was running, and have no notables.
	Points []Figures `json:"points"`
	// Total is of all the points, and has the commonest and the latest notables of each kind and step.
	Total Figures `json:"total"`
	// Now is the last five to ten seconds, whatever the range.
	Now Figures `json:"now"`
	// Timeline has the newest first.
	Timeline []Entry `json:"timeline"`
}

// Last returns the time up to now, as finely as that is kept. Points have only the figures that are charted.
func (c *Chronicle) Last(length time.Duration, now time.Time, charted func(name string) bool) Range {
	length = min(length, Day)
	level := slices.IndexFunc(resolutions[:], func(r resolution) bool { return r.span >= length })
	step := resolutions[level].step
	from := now.Add(-length).Truncate(step).UTC()
	r := Range{From: from, To: now.UTC(), Step: step.Seconds(), Points: []Figures{}, Total: NewFigures(from), Timeline: c.timelineFrom(from)}
	var notables []report.Notable
	for _, bucket := range c.buckets[level] {
		if bucket.Time.Before(from) {
			continue
		}
		r.Total.add(&bucket)
		notables = append(notables, bucket.Notables...)
		r.Points = append(r.Points, Figures{Time: bucket.Time, Seconds: bucket.Seconds, Sums: only(bucket.Sums, charted), Peaks: only(bucket.Peaks, charted)})
	}
	r.Total.Notables = choose(notables, shownRoom)
	r.Now = NewFigures(now.Truncate(resolutions[0].step).Add(-resolutions[0].step).UTC())
	for _, bucket := range c.buckets[0] {
		if !bucket.Time.Before(r.Now.Time) {
			r.Now.add(&bucket)
		}
	}
	return r
}

func only(figures map[string]float64, wanted func(name string) bool) map[string]float64 {
	some := maps.Clone(figures)
	maps.DeleteFunc(some, func(name string, _ float64) bool { return !wanted(name) })
	return some
}
