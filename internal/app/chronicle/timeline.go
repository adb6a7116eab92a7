package chronicle

import (
	"slices"
	"time"

	"example.com/garnish/internal/base/report"
)

const (
	maxEntries = 500
	// repeatsWithin is how long after an entry's first time its repeats are counted in it.
	repeatsWithin = 10 * time.Minute
)

// The kinds of Entry, beside those of the reasons of a run's health.
const (
	Start     = "start"
	Stop      = "stop"
	Crash     = "crash"
	Reload    = "reload"
	Refusal   = "refusal"
	Move      = "move"
	Recovered = "recovered"
)

// Entry is something that happened to a run, once or several times.
type Entry struct {
	// Time is that of the last, and First that of the first.
	Time    time.Time `json:"time"`
	First   time.Time `json:"first"`
	Count   int       `json:"count"`
	Kind    string    `json:"kind"`
	Subject string    `json:"subject,omitempty"`
	Text    string    `json:"text"`
}

// Note adds to the timeline. When that is full, reloads make room before anything else does.
func (c *Chronicle) Note(at time.Time, kind, subject, text string) {
	e := Entry{Time: at.UTC(), First: at.UTC(), Count: 1, Kind: kind, Subject: subject, Text: report.Shorten(text)}
	if i := slices.IndexFunc(c.timeline, e.repeats); i >= 0 {
		e.First = c.timeline[i].First
		e.Count += c.timeline[i].Count
		c.timeline = slices.Delete(c.timeline, i, i+1)
	}
	if len(c.timeline) >= maxEntries {
		i := max(0, slices.IndexFunc(c.timeline, func(e Entry) bool { return e.Kind == Reload }))
		c.timeline = slices.Delete(c.timeline, i, i+1)
	}
	c.timeline = append(c.timeline, e)
}

// repeats is never so of a start or an end, whose every time matters.
func (e Entry) repeats(earlier Entry) bool {
	same := e.Kind == earlier.Kind && e.Subject == earlier.Subject && (e.Text == earlier.Text || e.Kind == Reload)
	return same && e.Subject != "" && e.Time.Sub(earlier.First) < repeatsWithin
}

func (c *Chronicle) timelineFrom(from time.Time) []Entry {
	entries := []Entry{}
	for _, e := range slices.Backward(c.timeline) {
		if !e.Time.Before(from) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return entries
}
