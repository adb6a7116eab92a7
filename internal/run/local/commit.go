package local

import (
	"context"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/driver"
)

// settleInterval keeps the disk writing between commits that are far apart.
const settleInterval = 250 * time.Millisecond

// committer is the runner as its driver sees it. The driver calls it under r.mu.
type committer struct{ *Runner }

// Pending includes a watermark that has moved with the wall clock alone, so that
// it does not go back after a restart.
func (c committer) Pending() bool {
	if c.dirty || !c.Durable {
		return c.dirty
	}
	return c.Store.Dirty() || c.watermark() != c.committedWatermark
}

// Commit only publishes in a run that is not durable.
func (c committer) Commit(ctx context.Context, checkpoint driver.Checkpoint) error {
	c.dirty = false
	if !c.Durable {
		return c.publish(ctx)
	}
	defer c.Board.NoteCommit(time.Now())
	if err := c.saveCheckpoint(checkpoint.Positions); err != nil {
		return err
	}
	if err := c.commitStore(ctx); err != nil {
		return err
	}
	c.committedWatermark = c.watermark()
	c.acknowledge()
	return nil
}

func (r *Runner) watermark() event.Time {
	if r.driver.Task() == nil {
		return event.NoTime
	}
	return r.driver.Task().Watermark()
}

func (r *Runner) commitStore(ctx context.Context) error {
	if r.Publisher != nil {
		return r.publish(ctx)
	}
	return r.Store.Commit(true)
}

// acknowledge tells the sources that want to know how far they have been committed.
func (r *Runner) acknowledge() {
	if len(r.subscriptions) > 0 {
		r.Committed(r.offsets())
	}
	for _, in := range r.inputs {
		if reader := in.acknowledger.Load(); reader != nil {
			(*reader).Acknowledge(in.committed)
		}
	}
}

// Commit makes all that has been written so far durable.
func (r *Runner) Commit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.commitLocked()
}

func (r *Runner) commitLocked() error { return r.driver.Commit(r.writing) }

// commitLast is the commit after which nothing is written.
func (r *Runner) commitLast() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.dirty = true
	return r.driver.CommitLast(r.writing)
}

// commitPeriodically counts the interval from one commit's end, so that a slow
// disk still leaves time for work.
func (r *Runner) commitPeriodically(ctx context.Context) error {
	if !r.Durable && !slices.ContainsFunc(r.outputs, (*output).needsCommits) {
		return nil
	}
	committing := time.NewTimer(r.CommitInterval)
	defer committing.Stop()
	settling := time.NewTicker(settleInterval)
	defer settling.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-settling.C:
			r.settleFiles()
		case <-committing.C:
			r.settleFiles()
			if err := r.Commit(); err != nil {
				return err
			}
			committing.Reset(r.CommitInterval)
		}
	}
}

// settleFiles takes no lock, so that the events go on meanwhile.
func (r *Runner) settleFiles() {
	for _, o := range r.outputs {
		if o.file != nil {
			o.file.Settle()
		}
	}
}
