package dedupe

import (
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// A span is the times from the first to the last of a run of repeats.
type span struct{ from, to event.Time }

func instant(at event.Time) span { return span{at, at} }

// widened returns the times that are less than reach from the span.
func (s span) widened(reach time.Duration) span {
	return span{s.from.Add(1 - reach), s.to.Add(reach - 1)}
}

func (s span) overlaps(other span) bool { return s.from <= other.to && other.from <= s.to }

func (s span) union(other span) span { return span{min(s.from, other.from), max(s.to, other.to)} }

// insertSpan puts a span among others that are in order, and joins it with those within reach.
func insertSpan(spans []span, added span, reach time.Duration) []span {
	near := added.widened(reach)
	first := len(spans)
	for first > 0 && spans[first-1].to >= near.from {
		first--
	}
	end := first
	for end < len(spans) && spans[end].from <= near.to {
		added = added.union(spans[end])
		end++
	}
	return slices.Replace(spans, first, end, added)
}
