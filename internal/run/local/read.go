package local

import (
	"context"
	"io"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

// idlePause is the longest that a live runner sleeps when it has nothing to read.
const idlePause = 10 * time.Millisecond

// reader is the runner as the input of its driver.
type reader struct{ *Runner }

// Fill gives a job records, or nothing but the news that time has passed.
func (r reader) Fill(ctx context.Context, job *task.Job) error {
	stopped := r.stop.Err() != nil
	if r.ended || r.grown.Load() && !stopped {
		return io.EOF
	}
	r.gate.Tables.Pin(job.Tables)
	if err := r.take(ctx, job, stopped); err != nil {
		return err
	}
	grown := r.grown.Load()
	exhausted, over := !grown, !grown
	for i, in := range r.inputs {
		if !grown || in.status != task.Ended { // until its children are read, a partition holds time back for them
			in.reported = in.status
		}
		job.Status[i] = in.reported
		job.CaughtUp[i] = in.caughtUp
		if in.exhausted() && in.reported == in.status {
			job.CaughtUp[i] = realtime.Now()
		}
		exhausted = exhausted && in.exhausted()
		over = over && in.status == task.Ended
	}
	switch {
	case len(job.Runs) > 0:
		r.pause = 0
	case stopped:
		r.ended = true
		job.Final = !r.Durable
	case r.stop.Err() != nil: // it came during the read, which is made once more
	case exhausted:
		// If a stop cuts the last look at the tables short, parked events stay in the state.
		interrupted := r.gate.CatchUp(ctx) != nil && r.Durable
		r.ended = true
		r.whole = !interrupted
		job.Final = r.whole && (over || !r.Durable)
	default:
		r.pace.NoteCaughtUp()
		r.doze(r.stop)
	}
	job.Last = r.ended
	return nil
}

// take reads nothing after a stop, other than what a pipe has already given.
func (r *Runner) take(ctx context.Context, job *task.Job, stopped bool) error {
	if stopped && r.drains {
		return r.readRecords(r.stop, job)
	}
	if stopped || r.gate.Paused() {
		return nil
	}
	err := r.readRecords(ctx, job)
	if r.stop.Err() != nil && !r.drains && len(job.Runs) == 0 {
		return nil // the stop has cut the read short, and has cost nothing
	}
	return err
}

func (r *Runner) readRecords(ctx context.Context, job *task.Job) error {
	if err := r.merge.Fill(ctx, job); err != nil || len(job.Runs) == 0 {
		return err
	}
	r.applySkips(job)
	var probed event.Time
	for _, in := range r.inputs {
		probed = max(probed, in.probed)
	}
	if err := r.gate.AwaitLogs(ctx, probed); err != nil && r.resumes() {
		return err // these records are read again by the next run
	}
	return nil
}

// resumes reports whether the next run takes up whatever a stop leaves undone.
func (r *Runner) resumes() bool { return r.Durable && !r.drains }

// arrangeInputs takes in the inputs that have been opened since the last call.
func (r *Runner) arrangeInputs() {
	for _, in := range r.inputs[r.merge.Len():] {
		r.merge.Add(merge.Partition{Intake: in.Intake, ByTimestamp: in.Topics != nil && in.Topics.ByTimestamp, From: in.Position, Read: in.read})
	}
}

// doze backs off from a busy poll, so that a pipe that is merely slow stays fast.
func (r *Runner) doze(stop context.Context) {
	r.pause = min(max(2*r.pause, 50*time.Microsecond), idlePause)
	timer := time.NewTimer(r.pause)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-r.wake:
	case <-stop.Done():
	}
}

func (r *Runner) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}
