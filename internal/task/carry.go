package task

import (
	"errors"

	"example.com/garnish/internal/data/event"
)

// finishRecord takes all events that came of the next record out of the task.
// If that stops the run, j.err is set and the outputs hold none of them.
func (t *Task) finishRecord(j *Job) {
	record := j.next.Record
	for j.next != nil && j.next.Record == record {
		e := j.next
		j.next = e.Next()
		if e.Fate == event.Active {
			t.countReached(j, len(t.Links), 1)
		}
		if e.Fate == event.Held {
			t.keepChanges()
			t.carry(j, e, e.Step)
		} else {
			t.leave(j, e, false)
		}
		if j.err != nil {
			j.restoreOutputs()
			return
		}
	}
	j.done = record + 1
}

// carry takes one event from a link to the end of the chain. If it is Held, the
// link's step has already been applied to it.
func (t *Task) carry(j *Job, e *event.Event, link int) {
	t.Enter(e)
	for end := e.Next(); link < len(t.Links) && (e.Fate == event.Active || e.Fate == event.Held); link++ {
		if !t.meets(link, e) {
			continue
		}
		gauge := j.gauges[link]
		if gauge != nil {
			gauge.begin(eventCall, arrivals(e))
		}
		if watch := t.Links[link].Watch; e.Fate == event.Active && watch.Active() {
			watch.See(e)
		}
		if e.Fate == event.Active && t.selects(j, link, e) {
			j.selected = append(j.selected[:0], e)
			t.Links[link].Step.Apply(j.Tables, j.selected)
		}
		if e.Fate == event.Active && t.keepsOrderAt(link) {
			holdSkipped(e)
		}
		if e.Fate == event.Held {
			e.Fate = event.Active
			t.unit.usedState = true
			t.byLink[link].instance.Process(e)
		}
		if gauge != nil {
			gauge.end(eventCall, e, end)
		}
		if e.Next() != end {
			t.carryAll(j, e, end, link)
			return
		}
		t.Enter(e)
	}
	t.leave(j, e, true)
}

// carryAll takes on, one by one, the events from e up to end that a link emitted.
func (t *Task) carryAll(j *Job, e, end *event.Event, link int) {
	retracted := -1 // where the notices of the retractions just before e start
	for e != end && j.err == nil {
		next := e.Next()
		e.Step = link
		if !e.Settled {
			e.Branch = t.Links[link].Branch
		}
		t.keepChanges()
		from := link + 1
		if e.Fate == event.Held {
			from = link
		}
		if e.Change == event.Retraction && retracted < 0 {
			retracted = len(t.notices)
		}
		if e.Change != event.Retraction && retracted >= 0 {
			t.carryReplacement(j, e, from, retracted)
			retracted = -1
		} else {
			t.carry(j, e, from)
		}
		e = next
	}
}

// leave encodes an event for the output that its fate names. undo says that the
// changes to state since the last call of keepChanges are this event's.
func (t *Task) leave(j *Job, e *event.Event, undo bool) {
	if e.Fate == event.Active {
		t.routeToEnd(e)
	}
	if e.Change == event.Retraction && t.retract(j, e) {
		return
	}
	if e.Fate == event.Routed && t.sequencers != nil {
		t.keepInLine(e)
	}
	if e.Fate == event.Routed {
		if len(t.replaced) > 0 {
			t.dropNotice(j, e)
		}
		if err := t.write(j, e.Output, e); err != nil {
			e.Step = writingStep
			e.Fail(err)
		}
	}
	if t.isFilteredOut(e) {
		t.deleteBoundRow(j, e)
	}
	if e.Fate != event.Failed {
		return
	}
	_, fatal := errors.AsType[*event.FatalError](e.Err)
	if !fatal && t.skips(e) {
		return // it had been parked or relayed before it was named
	}
	if fatal || t.ErrorOutput < 0 {
		j.err = t.eventError(e)
		return
	}
	if undo {
		t.store.Rollback()
	}
	t.deleteBoundRow(j, e)
	j.errors++
	j.err = t.reject(j, e)
}

func (t *Task) write(j *Job, output int, e *event.Event) error {
	out := &j.Outputs[output]
	data, err := t.Encoders[output].Append(out.Data, e)
	if err == nil {
		out.Data = data
		out.Events++
	}
	return err
}
