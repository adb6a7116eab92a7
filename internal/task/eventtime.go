package task

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// finishTimedRecord is finishRecord for a chain that uses event time. The record's
// events are stamped with the watermark from before it, and only once they are through
// does its own time move the clock. So a record never makes itself late.
func (t *Task) finishTimedRecord(j *Job) {
	first := j.next
	place := first.Place
	origin := j.origins[first.Record]
	partition := j.Runs[origin.run].Partition
	relayed := t.partitions[partition].Relayed

	watermark, newest := t.clock.stamps(partition)
	// Where a step sets _time, the record counts as the latest of its events.
	retimed := t.retimedAt >= 0 && !relayed
	at := origin.time
	if retimed {
		at = event.NoTime
	}
	for e := first; e != nil && e.Record == first.Record; e = e.Next() {
		e.Watermark = max(e.Watermark, watermark)
		e.Newest = max(e.Newest, newest)
		if retimed {
			at = max(at, t.assignedTime(e))
		}
	}

	t.finishRecord(j)
	if j.err != nil {
		return
	}

	if retimed && at == event.NoTime {
		at = t.assignedTime(first) // an earlier step had held it
	}
	t.clock.observe(partition, at, place)
	if relayed {
		return // its senders tell of the start, in the job
	}
	if at != event.NoTime && !operator.FarFuture(at, t.clock.now) {
		t.noteStart(at)
		t.lastTime = at
	}
}

// assignedTime returns the time that a step has set, or NoTime if the event has not got past that step.
func (t *Task) assignedTime(e *event.Event) event.Time {
	failedThere := e.Step == t.retimedAt && e.Fate == event.Failed
	if e.Step < t.retimedAt || failedThere {
		return event.NoTime
	}
	return e.Time
}

// noteStart tells the steps of a time at which the stream was under way.
func (t *Task) noteStart(at event.Time) {
	for _, s := range t.stateful {
		s.context.Start = min(s.context.Start, at)
	}
}
