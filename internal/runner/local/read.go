package local

import (
	"context"
	"fmt"
	"io"
	"time"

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
	if r.ended || r.grown() && stop.Err() == nil {
		return io.EOF
	}
	job.Reset()
	r.tables.Pin(job.Tables)
	if stop.Err() == nil && !r.paused() {
		if err := r.readRecords(reading, job); err != nil && (stop.Err() == nil || len(job.Runs) > 0) {
			return err
		}
	}
	exhausted, over := true, true
	for i, in := range r.inputs {
		job.Status[i] = in.status
		exhausted, over = exhausted && in.exhausted(), over && in.status == task.Ended
	}
	switch {
	case len(job.Runs) > 0:
		r.pause = 0
	case stop.Err() != nil:
		r.ended, job.Final = true, !r.Durable
	case exhausted:
		r.ended, job.Final = true, over || !r.Durable
		if err := r.catchUp(ctx, stop); err != nil && r.Durable {
			return err
		}
	default:
		r.doze(stop)
	}
	r.tables.Pin(job.Tables)
	r.inFlight.Add(1)
	return nil
}

func (r *Runner) readRecords(ctx context.Context, job *task.Job) error {
	if err := r.fill(ctx, job); err != nil || len(job.Runs) == 0 {
		return err
	}
	r.applySkips(job)
	probed := r.awaited
	for _, in := range r.inputs {
		probed = max(probed, in.probed)
	}
	if probed == r.awaited {
		return nil
	}
	r.awaited = probed
	if err := r.tables.AwaitLogs(ctx, probed); err != nil && r.Durable {
		return err // these records are read again by the next run
	}
	return nil
}

func (r *Runner) fillFromOne(ctx context.Context, job *task.Job) error {
	got, err := r.inputs[0].read(ctx, &job.Chunk)
	if got {
		job.Runs = append(job.Runs, task.Run{Start: job.Chunk.Start})
	}
	return err
}

// paused reports whether input must wait, and logs why.
func (r *Runner) paused() bool {
	why := ""
	if r.full.Load() {
		why = "a wait buffer is full (max_bytes); it drains as rows arrive and deadlines pass"
	} else if table := r.tables.Stale(); table != "" && r.Live {
		why = fmt.Sprintf("table %s has had no good load within its max_stale", table)
	}
	if why != "" && (why != r.pausedWhy || time.Since(r.complained) > time.Minute) {
		r.Log.Warn("input is paused: " + why)
		r.pausedWhy, r.complained = why, time.Now()
	}
	return why != ""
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

func (r *Runner) hurry(table int) { r.tables[table].Hurry() }

// catchUp gives the tables that events wait for one last look at their sources.
func (r *Runner) catchUp(ctx, stop context.Context) error {
	if !r.Live {
		return nil
	}
	ctx, release := either(ctx, stop)
	defer release()
	// Jobs that are still in flight may yet park events.
	for r.inFlight.Load() > 0 && ctx.Err() == nil {
		r.doze(ctx)
	}
	if r.counts.Load().Parked == 0 {
		return nil
	}
	return r.tables.CatchUp(ctx)
}

// either returns a context that ends when one of two does.
func either(a, b context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(a)
	forget := context.AfterFunc(b, cancel)
	return ctx, func() { forget(); cancel() }
}
