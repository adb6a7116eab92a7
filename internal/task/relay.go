package task

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// receive reads a relayed record. One with no Raw has no event, and only moves
// the watermark and the position.
func (j *Job) receive(e *event.Event, record *source.Record) {
	if record.Raw == nil {
		e.Fate = event.Dropped
	} else if err := j.restorer.Restore(e, record.Raw); err != nil {
		e.Fail(&event.FatalError{Err: err})
	} else {
		record.Raw = e.JSON() // what on_error should show
	}
}

// Idle reports that every partition is idle. It is never true of a task in
// which no step uses event time.
func (t *Task) Idle() bool { return t.timed && t.clock.minWatermark() == event.MaxTime }

// LastTime returns the time of the last record that was not relayed, or NoTime.
func (t *Task) LastTime() event.Time { return t.lastTime }

// Progress returns the event time that the task's horizon is the longest late_limit behind.
func (t *Task) Progress() event.Time { return t.clock.progress }

// Done returns how many of the job's records the task is through with.
func (j *Job) Done() int { return j.done }
