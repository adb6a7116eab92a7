package join

import (
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/task/operator"
)

const (
	// delayedPlaces is where the places of delayed events begin, after those of misses.
	delayedPlaces = 1 << 63
	maxKeysShown  = 16
)

// ParkedSince implements operator.Parking.
func (w *waiter) ParkedSince() event.Time {
	since := event.NoTime
	for _, queue := range []*waitqueue.Queue{w.misses, w.delayed} {
		if p, ok := queue.Oldest(); ok {
			if parked := queue.Read(p).Parked.Wall; since == event.NoTime || parked < since {
				since = parked
			}
		}
	}
	return since
}

// ParkedFrom implements operator.Parking.
func (w *waiter) ParkedFrom(from uint64) iter.Seq[operator.Parked] {
	return func(yield func(operator.Parked) bool) {
		if from >= delayedPlaces || w.show(w.misses, 0, from, yield) {
			w.show(w.delayed, delayedPlaces, max(from, delayedPlaces), yield)
		}
	}
}

// show leaves a damaged queue for Advance to report.
func (w *waiter) show(queue *waitqueue.Queue, firstPlace, from uint64, yield func(operator.Parked) bool) (more bool) {
	batch := event.NewBatch(w.layout)
	var stored []byte
	for p := range queue.PositionsFrom(waitqueue.Position(from - firstPlace)) {
		batch.Reset()
		e, err := w.fetch(queue, p, batch)
		if err != nil {
			return false
		}
		stored = e.AppendStored(stored[:0])
		if !yield(operator.Parked{Place: firstPlace + uint64(p), Since: queue.Read(p).Parked.Wall, Keys: w.keysOf(e), JSON: e.JSON(), Stored: stored}) {
			return false
		}
	}
	return true
}

func (w *waiter) keysOf(e *event.Event) (keys []string) {
	if _, err := w.findNeeds(e); err != nil {
		return nil
	}
	for _, need := range w.needs[:min(len(w.needs), maxKeysShown)] {
		if key := event.KeyString(need.Key, len(w.probes[need.Way].fields)); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
