package task

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
)

// readingStep stands in Event.Step for a failure before the first step.
const readingStep = -1

// Prepare does a job's work that needs no state, as far as that fits in the job's
// share of memory. Advance does the rest.
func (t *Task) Prepare(j *Job) {
	j.Chunk.Decode()
	t.prepareMore(j)
	j.fitChunk()
}

// prepareMore reports whether the job then has events that have not left.
func (t *Task) prepareMore(j *Job) bool {
	stateless := t.isStateless(j)
	for j.read < len(j.Chunk.Records) && j.err == nil {
		if j.next == nil {
			j.batch.Reset() // every event so far has left
		} else if stateless || j.batchIsFull() {
			break // with no stateful step, events are left only by full outputs
		}
		from, to := j.beginWindow()
		first := t.read(j, from, to)
		t.applyAll(j, first)
		j.endWindow(to)
		if j.next != nil {
			continue
		}
		// What stateful steps have due goes ahead of these events, so where there
		// are any, only Advance knows the order of the output.
		j.next = first
		if stateless {
			t.encode(j)
		}
	}
	return j.next != nil
}

// read adds the events of a range of records, and returns the first.
func (t *Task) read(j *Job, from, to int) (first *event.Event) {
	stateless := t.isStateless(j)
	for i := from; i < to; i++ {
		for j.run+1 < len(j.Runs) && j.Runs[j.run+1].First <= i {
			j.run++
		}
		run := &j.Runs[j.run]
		record := &j.Chunk.Records[i]
		e := j.batch.Add()
		e.Record = i
		e.Step = readingStep
		e.Place.Origin = run.Start.Origin
		e.Place.Line = record.Line
		j.hasFillers = j.hasFillers || record.Filler
		partition := &t.partitions[run.Partition]
		switch {
		case partition.Relayed:
			j.receive(e, record)
		case t.skips(e):
			e.Fate = event.Dropped
		default:
			partition.Intake.Take(e, record, j.Tables.Lookup)
		}
		if !stateless {
			j.origins = append(j.origins, origin{run: j.run, time: e.Time})
			if partition.Relayed {
				j.origins[i].time = j.Watermarks[i]
			}
		}
		if first == nil {
			first = e
		}
	}
	return first
}

// applyAll takes the events from first on through every step.
func (t *Task) applyAll(j *Job, first *event.Event) {
	listed := -1 // the batch's length when selected last had all its active events
	for i := range t.Links {
		if listed == j.batch.Len() {
			j.selected = stillActive(j.selected, i)
		} else {
			j.selected, listed = activeAt(j.selected[:0], first, i), j.batch.Len()
		}
		if t.Branches {
			j.selected = slices.DeleteFunc(j.selected, func(e *event.Event) bool { return !t.meets(i, e) })
			listed = -1
		}
		t.countReached(j, i, len(j.selected))
		gauge := j.gauges[i]
		if gauge != nil {
			gauge.begin(batchCall, len(j.selected))
		}
		if watch := t.Links[i].Watch; watch.Active() {
			for _, e := range j.selected {
				watch.See(e)
			}
		}
		if t.Links[i].When != nil {
			j.selected = slices.DeleteFunc(j.selected, func(e *event.Event) bool { return !t.selects(j, i, e) })
			listed = -1
		}
		t.Links[i].Step.Apply(j.Tables, j.selected)
		if t.keepsOrderAt(i) {
			t.holdAllSkipped(i, first)
		}
		if gauge != nil {
			t.endBatch(gauge, i, first)
		}
		t.enterAll(first)
	}
}

// stillActive is activeAt for events that are at hand, which spares it the walk.
func stillActive(events []*event.Event, link int) []*event.Event {
	for i, e := range events {
		if e.Fate != event.Active {
			return activeAt(events[:i], e, link)
		}
		e.Step = link
	}
	return events
}

// activeAt brings the active events from e on to a link, and appends them to selected.
func activeAt(selected []*event.Event, e *event.Event, link int) []*event.Event {
	for ; e != nil; e = e.Next() {
		if e.Fate == event.Active {
			e.Step = link
			selected = append(selected, e)
		}
	}
	return selected
}

// selects brings an event to a link, and reports whether its step applies.
func (t *Task) selects(j *Job, link int, e *event.Event) bool {
	e.Step = link
	when := t.Links[link].When
	if when == nil {
		return true
	}
	applies, err := when.Bool(e, j.Tables.Lookup)
	if err != nil {
		e.Fail(fmt.Errorf("when: %w", err))
	}
	return applies && err == nil
}

// encode sees records through while their outputs are of a modest size.
func (t *Task) encode(j *Job) {
	for j.next != nil && j.err == nil {
		room := maxOutputBytes - j.saveOutputs()
		if room <= 0 {
			return
		}
		if t.Branches || !t.encodeOrdinary(j, room) {
			t.finishRecord(j)
		}
	}
}

// encodeOrdinary is finishRecord for a run of records that are each one event at the
// end of the chain. It stops once it has used up room, and reports whether there were any.
func (t *Task) encodeOrdinary(j *Job, room int) (found bool) {
	out, encoder := &j.Outputs[t.DefaultOutput], t.Encoders[t.DefaultOutput]
	e := j.next
	data := out.Data
	count := int64(0)
	for limit := len(data) + room; e != nil && e.Fate == event.Active && len(data) < limit; count++ {
		next := e.Next()
		if next != nil && next.Record == e.Record {
			break
		}
		longer, err := encoder.Append(data, e)
		if err != nil {
			break // finishRecord will meet it again
		}
		j.done, e, data = e.Record+1, next, longer
	}
	j.next, out.Data, out.Events = e, data, out.Events+count
	t.countReached(j, len(t.Links), int(count))
	return count > 0
}
