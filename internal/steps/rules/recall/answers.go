package recall

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/features"
)

// Answers is the aggregates of one event. They go by the places of a query in the demand,
// and of an aggregate in that, and are worked out when they are asked for.
type Answers struct {
	in       *instance
	keyGroup int
	shard    *shard
	arrival  features.Arrival
	readings [][]byte // by query; nil where the event has no key
	failed   []bool   // likewise
}

// take starts on an event that has been held for the present demand.
func (a *Answers) take(e *event.Event, arrival features.Arrival) {
	a.arrival = arrival
	a.readings = a.readings[:0]
	a.failed = a.failed[:0]
	a.shard = a.in.shardOf(e)
	var rest []byte
	a.keyGroup, rest = cutKeyGroup(e.Note)
	for range a.in.demand.queries() {
		var reading []byte
		var failed bool
		reading, failed, rest = cutReading(rest)
		a.readings = append(a.readings, reading)
		a.failed = append(a.failed, failed)
	}
}

// keyed yields the tracker of each query whose key the event has, and its reading.
func (a *Answers) keyed(yield func(t *features.Tracker, reading []byte) bool) {
	for i, reading := range a.readings {
		if reading != nil && !yield(a.shard.series.Trackers[i], reading) {
			return
		}
	}
}

// HasKey reports whether the event has a query's key. If not, it has none of those aggregates.
func (a *Answers) HasKey(query int) bool { return a.readings[query] != nil }

// HasFailed reports that some aggregate of a query could not take the event.
func (a *Answers) HasFailed(query int) bool { return a.failed[query] }

// Value returns an aggregate as JSON, which lasts until the next event.
func (a *Answers) Value(query, aggregate int) []byte {
	return a.shard.series.Trackers[query].Value(aggregate)
}

// Roughly returns an aggregate to about 15 digits, or NaN for null, if that is quicker than Value.
func (a *Answers) Roughly(query, aggregate int) (value float64, ok bool) {
	return a.shard.series.Trackers[query].Roughly(aggregate)
}

// AreComplete is a quick way to tell, for most events, that IsIncomplete is true of no aggregate.
func (a *Answers) AreComplete() bool {
	if a.arrival.PastLimit {
		return false
	}
	lack := a.shard.latestLack
	if end := a.shard.ledger.HistoryEnd; end > event.MinTime && a.in.keeper.Start() > end.Add(features.MinGap) {
		lack = max(lack, a.in.keeper.Start())
	}
	for t := range a.keyed {
		if !t.IsClearOf(a.arrival.At, lack) {
			return false
		}
	}
	return true
}

// IsIncomplete reports whether an aggregate's window may lack events.
func (a *Answers) IsIncomplete(query, aggregate int) bool {
	w := a.shard.series.Trackers[query].Window(aggregate)
	return a.arrival.PastLimit || w.Pruned || a.shard.ledger.lacks(w, a.in.keeper.Start())
}
