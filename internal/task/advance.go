package task

import (
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

const (
	// defaultMaxUnits lets the runner commit, or stop, during a flood that has no output.
	defaultMaxUnits = 1 << 16
	// warmAhead has an event fetched before a step looks ahead to it, to warm its state.
	warmAhead = state.WarmAhead + 2
)

// errPause unwinds to Advance when the runner has to make room.
var errPause = errors.New("pause")

// Advance goes on with a prepared job, at wall time now. Whatever it returns,
// the runner then writes and clears the job's outputs, and may commit: they, the
// store and the positions agree. With more, it must call Advance on the job
// again, after a commit if the store is full. An error stops the task just
// before the event that caused it. If the store's Err is then not nil, nothing
// can be committed, and the next run starts from the last commit.
func (t *Task) Advance(j *Job, now event.Time) (more bool, err error) {
	for _, warning := range j.Chunk.Warnings {
		t.Env.Warner.Warnf(warning.Topic, "%s", warning.Message)
	}
	j.Chunk.Warnings = j.Chunk.Warnings[:0]
	if len(t.stateful) == 0 {
		t.encode(j)
		more = t.prepareMore(j) && j.err == nil
		err = j.err
	} else if err = t.advanceInOrder(j, now); errors.Is(err, errPause) {
		more, err = true, nil
	}
	t.account(j)
	return more, err
}

func (t *Task) advanceInOrder(j *Job, now event.Time) error {
	t.clock.now = max(t.clock.now, now)
	t.units = 0
	for _, s := range t.stateful {
		s.context.Tables, s.context.Now = j.Tables, t.clock.now
	}
	t.noteStart(j.Start)
	if err := t.drainAfter(j, 0); err != nil {
		return err
	}
	if err := t.runDue(j, false); err != nil {
		return err
	}
	for j.next != nil || t.prepareMore(j) {
		if err := t.beginUnit(j); err != nil {
			return err
		}
		if ahead := j.next.Ahead(warmAhead); ahead != nil {
			ahead.Warm()
		}
		if t.timed {
			t.finishTimedRecord(j)
		} else {
			t.finishRecord(j)
		}
		if j.err != nil {
			return t.abandonUnit(j)
		}
		if j.batchIsFull() { // the steps after a stateful one add to it
			j.batch.DropBefore(j.next)
		}
		if !t.timed && !t.unit.usedState {
			continue
		}
		if err := t.runDue(j, false); err != nil {
			return err
		}
	}
	if t.timed {
		t.clock.settle(j.Status)
	}
	t.caughtUp = max(t.caughtUp, t.clock.caughtUp(j.Status), min(j.CaughtUp, t.clock.now))
	return t.runDue(j, j.Final)
}

// finishTimedRecord is finishRecord, with the clock's part before and after it.
func (t *Task) finishTimedRecord(j *Job) {
	first, place := j.next, j.next.Place
	origin := j.origins[first.Record]
	partition := j.Runs[origin.run].Partition
	relayed := t.partitions[partition].Relayed
	// The task's watermark goes with the events too, because a step's own may be
	// held back further after a restart than it was before.
	watermark := t.clock.watermark
	if !relayed {
		watermark = max(watermark, t.clock.partitions[partition].watermark)
	}
	retimed := t.retimedAt >= 0 && !relayed
	if retimed {
		origin.time = event.NoTime
	}
	for e := first; e != nil && e.Record == first.Record; e = e.Next() {
		e.Watermark = max(e.Watermark, watermark)
		if retimed {
			origin.time = max(origin.time, t.newTime(e))
		}
	}
	t.finishRecord(j)
	if j.err != nil {
		return
	}
	if retimed && origin.time == event.NoTime {
		origin.time = t.newTime(first) // an earlier step had held it
	}
	if !relayed && origin.time != event.NoTime && !operator.FarFuture(origin.time, t.clock.now) {
		t.noteStart(origin.time)
	}
	t.clock.observe(partition, origin.time, place)
	if origin.message != nil && !relayed {
		t.clock.readUpTo(partition, origin.message.Timestamp)
	}
}

func (t *Task) noteStart(at event.Time) {
	for _, s := range t.stateful {
		s.context.Start = min(s.context.Start, at)
	}
}

// newTime returns the time that a step has set, or NoTime if the event has not got past that step.
func (t *Task) newTime(e *event.Event) event.Time {
	if e.Step < t.retimedAt || e.Step == t.retimedAt && e.Fate == event.Failed {
		return event.NoTime
	}
	return e.Time
}

// unit is a piece of work that takes effect whole or not at all: one record, or
// one call of an instance's Advance, with all the events that come of it.
type unit struct {
	usedState    bool
	irreversible bool // some of its changes to state can no longer be undone
}

func (t *Task) beginUnit(j *Job) error {
	if err := t.store.Err(); err != nil {
		return err
	}
	t.units++
	if j.saveOutputs() >= maxOutputBytes || t.store.Full() || t.units > t.maxUnits {
		return errPause
	}
	t.store.Begin()
	t.unit = unit{}
	return nil
}

// abandonUnit undoes the unit that has stopped the run. Where only a return to
// the last commit can do that, it closes the store so that no other follows.
func (t *Task) abandonUnit(j *Job) error {
	j.restoreOutputs()
	t.store.Rollback()
	if t.unit.irreversible {
		t.store.Close()
	}
	return j.err
}

// runDue moves each stateful step in turn to the watermark, and drains it. A key
// is not silent while an earlier step owes it an event, so CaughtUp moves in turn too.
func (t *Task) runDue(j *Job, final bool) error {
	watermark := t.clock.watermark
	if final {
		watermark = event.MaxTime
	}
	for i, s := range t.stateful {
		s.context.Watermark = max(s.context.Watermark, watermark)
		s.context.Final = s.context.Final || final
		s.context.CaughtUp = t.caughtUp
		if err := t.drain(j, i); err != nil {
			return err
		}
		if s.holder != nil && i < t.lastTimed {
			watermark = min(watermark, s.holder.Watermark())
		}
	}
	return nil
}

// drain has one stateful step do all the work that is due.
func (t *Task) drain(j *Job, stage int) error {
	for s := t.stateful[stage]; ; {
		if err := t.beginUnit(j); err != nil {
			return err
		}
		s.emitted.Reset()
		worked, err := s.instance.Advance(s.emitted)
		if err != nil {
			j.err = fmt.Errorf("%s: %w", t.Links[s.link].Name, err)
		}
		t.unit.usedState = true
		t.carryAll(j, s.emitted.First(), nil, s.link)
		if j.err != nil {
			return t.abandonUnit(j)
		}
		if !worked {
			return nil
		}
		if err := t.drainAfter(j, stage); err != nil {
			return err
		}
	}
}

// drainAfter drains the steps after one, the last first, because what a step
// holds is older than anything that it will be sent. Their watermarks stay.
func (t *Task) drainAfter(j *Job, stage int) error {
	for later := len(t.stateful) - 1; later > stage; later-- {
		if err := t.drain(j, later); err != nil {
			return err
		}
	}
	return nil
}

// account moves the positions past the records that have been seen through.
func (t *Task) account(j *Job) {
	for r, run := range j.Runs {
		end := j.done
		if r+1 < len(j.Runs) {
			end = min(end, j.Runs[r+1].First)
		}
		if end > run.First {
			t.positions[run.Partition] = run.Start.After(&j.Chunk.Records[end-1])
		}
	}
	t.counts.Records += int64(j.done - j.counted)
	t.counts.Errors += j.errors
	j.counted, j.errors, j.savedErrors = j.done, 0, 0
}
