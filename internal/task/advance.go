package task

import (
	"errors"

	"example.com/garnish/internal/event"
)

// mostOutputBytes is how much output a job gathers before the runner must take it.
const mostOutputBytes = 2 << 20

// errPause unwinds to Advance when the runner has to make room.
var errPause = errors.New("pause")

// Advance goes on with a prepared job, at wall time now. Whatever it returns,
// the runner then writes and clears the job's outputs, and may commit: they, the
// store and the positions agree. With more, it must call Advance on the job
// again, after a commit if the store is full. An error stops the task just
// before the event that caused it.
func (t *Task) Advance(j *Job, now event.Time) (more bool, err error) {
	for _, warning := range j.Chunk.Warnings {
		t.Env.Warner.Warnf(warning.Topic, "%s", warning.Message)
	}
	if len(t.stateful) == 0 {
		t.encode(j)
		more, err = j.next != nil && j.err == nil, j.err
	} else if err = t.advanceInOrder(j, now); errors.Is(err, errPause) {
		more, err = true, nil
	}
	t.account(j)
	return more, err
}

func (t *Task) advanceInOrder(j *Job, now event.Time) error {
	t.clock.now = max(t.clock.now, now)
	for _, s := range t.stateful {
		s.context.Tables, s.context.Now = j.Tables, t.clock.now
	}
	if err := t.runDue(j, false); err != nil {
		return err
	}
	for j.next != nil {
		if err := t.beginUnit(j); err != nil {
			return err
		}
		record, place := j.next.Record, j.next.Place
		if t.finishRecord(j); j.err != nil {
			t.store.Rollback()
			return j.err
		}
		if origin := j.origins[record]; t.timed {
			t.clock.observe(j.Runs[origin.run].Partition, origin.time, place)
			if err := t.runDue(j, false); err != nil {
				return err
			}
		}
	}
	if t.timed {
		t.clock.settle(j.Status)
	}
	return t.runDue(j, j.Final)
}

// beginUnit starts a piece of work that takes effect whole or not at all.
func (t *Task) beginUnit(j *Job) error {
	if err := t.store.Err(); err != nil {
		return err
	}
	if j.saveOutputs() >= mostOutputBytes || t.store.Full() {
		return errPause
	}
	t.store.Begin()
	return nil
}

// runDue has each stateful step in turn do all the work that is due.
func (t *Task) runDue(j *Job, final bool) error {
	watermark := t.clock.watermark
	if final {
		watermark = event.MaxTime
	}
	for _, s := range t.stateful {
		s.context.Watermark, s.context.Final = max(s.context.Watermark, watermark), final
		for worked := true; worked; {
			if err := t.beginUnit(j); err != nil {
				return err
			}
			s.emitted.Reset()
			worked, j.err = s.instance.Advance(s.emitted)
			if first := s.emitted.First(); first != nil && j.err == nil {
				t.carryAll(j, first, nil, s.link)
			}
			if j.err != nil {
				j.restoreOutputs()
				t.store.Rollback()
				return j.err
			}
		}
		if s.buffer != nil && t.timed {
			watermark = min(watermark, s.buffer.Watermark())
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
			last, position := &j.Chunk.Records[end-1], run.Start
			position.Offset, position.Line = last.End, last.EndLine
			t.positions[run.Partition] = position
		}
	}
	t.counts.Records += int64(j.done - j.counted)
	t.counts.Errors += j.errors
	j.counted, j.errors = j.done, 0
}
