package task

import (
	"errors"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// warmAhead has an event fetched before a step looks ahead to it, to warm its state.
const warmAhead = state.WarmAhead + 2

// Advance goes on with a prepared job, at wall time now. Whatever it returns,
// the runner then writes and clears the job's outputs, and may commit: they, the
// store and the positions agree. With more, it must call Advance on the job
// again, after a commit if the store is full.
//
// An error stops the task just before the event that caused it. If the store's
// Err is then not nil, nothing can be committed, and the next run starts from
// the last commit.
func (t *Task) Advance(j *Job, now event.Time) (more bool, err error) {
	for _, warning := range j.Chunk.Warnings {
		t.Env.Warner.Warnf(warning.Topic, "%s", warning.Message)
	}
	j.Chunk.Warnings = j.Chunk.Warnings[:0]
	t.noteSleepers(j)
	if t.isStateless(j) {
		more, err = t.advanceStateless(j, now)
	} else {
		err = t.advanceStateful(j, now)
	}
	t.account(j)
	t.readGauges(j)
	if errors.Is(err, errPause) {
		return true, nil
	}
	return more, err
}

// advanceStateless does what Prepare left for want of memory.
func (t *Task) advanceStateless(j *Job, now event.Time) (more bool, err error) {
	t.encode(j)
	more = t.prepareMore(j)
	if j.err != nil {
		return false, j.err
	}
	if more || t.sleepers == nil {
		return more, nil
	}
	t.beginJob(j, now)
	return false, t.finishJob(j)
}

func (t *Task) beginJob(j *Job, now event.Time) {
	t.clock.tick(now)
	t.units = 0
	for _, s := range t.stateful {
		s.context.Tables = j.Tables
		s.context.Now = t.clock.now
	}
}

// advanceStateful takes the job's records through the chain in order, and runs
// the work that falls due before, between and after them.
func (t *Task) advanceStateful(j *Job, now event.Time) error {
	t.beginJob(j, now)
	t.noteStart(j.Start)

	// What a pause left in the later steps is older than anything that the first will emit.
	if err := t.drainAfter(j, 0); err != nil {
		return err
	}
	if err := t.runDue(j, false); err != nil {
		return err
	}
	if err := t.advanceRecords(j); err != nil {
		return t.pauseBefore(j, err)
	}

	t.clock.noteLooks(j)
	if t.timed {
		t.clock.settle(j)
	}
	t.caughtUp = t.clock.caughtUp()
	return t.finishJob(j)
}

// pauseBefore lets out the events that wait for company when a later one stops the run,
// as far as there is room. It returns the error of the first that failed.
func (t *Task) pauseBefore(j *Job, failure error) error {
	if errors.Is(failure, errPause) || t.sequencers == nil || t.store.Err() != nil || !t.unit.ofRecord {
		return failure
	}
	j.err = nil
	t.pausing = true
	err := t.runDue(j, false)
	t.pausing = false
	if err != nil && !errors.Is(err, errPause) {
		failure = err
	}
	j.err = failure
	return failure
}

// finishJob runs what the end of a job makes due. Revisions are among that once in a while.
func (t *Task) finishJob(j *Job) error {
	t.pausing = true
	t.allowance = j.allowance()
	defer func() { t.pausing, t.allowance = false, 0 }()
	if !j.Final && !j.Last && t.clock.now < t.revisedAt.Add(t.revisionPeriod) {
		return t.runDue(j, false)
	}
	t.emitRevisions = true
	defer func() { t.emitRevisions = false }()
	err := t.runDue(j, j.Final)
	if err == nil {
		t.revisedAt = t.clock.now
	}
	return err
}

// advanceRecords makes a unit of each record that is left. What one makes due is
// run before the next, so results do not depend on where a job ends.
func (t *Task) advanceRecords(j *Job) error {
	for {
		if j.next == nil {
			t.prepareMore(j)
		}
		if j.next == nil {
			return nil
		}
		if err := t.beginUnit(j); err != nil {
			return err
		}
		t.unit.ofRecord = true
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
			continue // neither the watermark nor any state has changed, so nothing new is due
		}
		if err := t.runDue(j, false); err != nil {
			return err
		}
	}
}

// account moves the positions and the counts past the records that have been seen through.
func (t *Task) account(j *Job) {
	for i, run := range j.Runs {
		end := j.done
		if i+1 < len(j.Runs) {
			end = min(end, j.Runs[i+1].First)
		}
		if end > run.First {
			t.positions[run.Partition] = run.Start.After(&j.Chunk.Records[end-1])
		}
	}
	t.counts.Records += int64(j.done - j.counted - j.fillersIn(j.counted, j.done))
	t.counts.Errors += j.errors
	j.counted = j.done
	j.errors = 0
	j.savedErrors = 0
}
