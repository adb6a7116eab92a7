package local

import (
	"context"
	"io"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/task"
)

// idlePause is the longest that a live runner sleeps when it has nothing to read.
const idlePause = 10 * time.Millisecond

// read fills a job with records, or with nothing but the news that time has passed.
// Reading ends with either of ctx and stop. A job's chunk may use it after this call.
func (r *Runner) read(ctx, stop, reading context.Context, job *task.Job) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.ended || r.grown.Load() && stop.Err() == nil {
		return io.EOF
	}
	job.Reset()
	r.gate.Tables.Pin(job.Tables)
	stopped := stop.Err() != nil
	switch {
	case stopped && r.drains:
		if err := r.readRecords(stop, job); err != nil {
			return err
		}
	case !stopped && !r.gate.Paused():
		if err := r.readRecords(reading, job); err != nil && (r.drains || stop.Err() == nil || len(job.Runs) > 0) {
			return err
		}
	}
	exhausted, over := true, true
	for i, in := range r.inputs {
		job.Status[i] = in.status
		exhausted = exhausted && in.exhausted()
		over = over && in.status == task.Ended
	}
	switch {
	case len(job.Runs) > 0:
		r.pause = 0
	case stopped:
		r.ended, job.Final = true, !r.Durable
	case stop.Err() != nil: // it came during the read, which is made once more
	case exhausted:
		r.ended, job.Final = true, over || !r.Durable
		r.whole = true
		if err := r.gate.CatchUp(reading); err != nil && r.Durable {
			job.Final = false // it was stopped, so the parked events stay in the state
			r.whole = false
		}
	default:
		r.doze(stop)
	}
	r.gate.Admit(job)
	return nil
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

// either returns a context that ends when one of two does.
func either(a, b context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(a)
	forget := context.AfterFunc(b, cancel)
	return ctx, func() { forget(); cancel() }
}
