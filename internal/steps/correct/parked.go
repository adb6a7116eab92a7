package correct

import (
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// Parked implements operator.Buffer.
func (k *keeper) Parked() int64 { return k.parked }

// Full implements operator.Buffer. An event that waits takes no more room than one that is kept.
func (*keeper) Full() bool { return false }

// Watermark implements operator.Buffer. Later steps count an event that comes late, as they do a revision.
func (*keeper) Watermark() event.Time { return event.MaxTime }

// ParkedSince implements operator.Parking. It goes by the first deadline at each gate.
func (k *keeper) ParkedSince() event.Time {
	oldest := event.NoTime
	for _, queue := range k.deadlines {
		timer, _ := queue.Peek(event.MaxTime)
		if since, _ := cutTime(timer.Payload); since != event.NoTime && (oldest == event.NoTime || since < oldest) {
			oldest = since
		}
	}
	return oldest
}

// ParkedFrom implements operator.Parking. Events are counted gate by gate, in order of their deadlines.
func (k *keeper) ParkedFrom(from uint64) iter.Seq[operator.Parked] {
	return func(yield func(operator.Parked) bool) {
		batch := event.NewBatch(k.env.Layout)
		place := uint64(0)
		for _, queue := range k.deadlines {
			for timer := range queue.From(state.Timer{At: event.NoTime}) {
				if place >= from && !yield(k.showParked(timer, place, batch)) {
					return
				}
				place++
			}
		}
	}
}

// showParked leaves a damaged record for Advance to report.
func (k *keeper) showParked(timer state.Timer, place uint64, batch *event.Batch) operator.Parked {
	batch.Reset()
	var r record
	_ = k.read(&r, timer.Key, timer.Tag, k.ctx.Space.Get(timer.Key, timer.Tag), &batch.Arena)
	shown := operator.Parked{Place: place, Since: r.since, JSON: textOf(r.source, batch), Stored: r.source}
	for stored := range eachLookup(r.lookups) {
		l, _ := readLookup(stored)
		if w := k.ways.byID[l.way]; w != nil && !l.answer.isHit() {
			shown.Keys = append(shown.Keys, *w.show(l.query.Key))
		}
	}
	return shown
}
