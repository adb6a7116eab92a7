package local

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/garnish/internal/connect/file"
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

// Commit only publishes in a run that is not durable. Otherwise it takes a copy of what is
// to be committed, and leaves the disk to another goroutine, so that the events go on.
// It waits for that if the driver has sinks to tell, and for a Publisher, which uses the store itself.
func (c committer) Commit(ctx context.Context, checkpoint driver.Checkpoint) error {
	c.dirty = false
	if !c.Durable {
		return c.publish(ctx)
	}
	if err := c.Store.Lend(c.lastCommit.wait); err != nil {
		return err
	}
	began := time.Now()
	if err := c.saveCheckpoint(checkpoint.Positions); err != nil {
		return err
	}
	c.committedWatermark = c.watermark()
	write, err := c.seal(ctx)
	if err != nil {
		return err
	}
	acknowledge := c.acknowledgement()
	c.lastCommit = inBackground(func() error {
		defer c.Board.NoteCommit(began)
		err := write()
		if err == nil {
			acknowledge()
		}
		return err
	})
	if c.Publisher != nil {
		return c.lastCommit.wait()
	}
	if slices.ContainsFunc(c.outputs, (*output).needsCommits) {
		return c.Store.Lend(c.lastCommit.wait)
	}
	return nil
}

// seal returns the rest of a commit. The files are synced first, since the state has their lengths.
func (r *Runner) seal(ctx context.Context) (write func() error, err error) {
	files := r.openFiles()
	if r.Publisher != nil {
		return func() error {
			err := r.Store.Lend(func() error { return syncAll(files) })
			if err != nil {
				return err
			}
			return r.publish(ctx)
		}, nil
	}
	commit, err := r.Store.Seal()
	return func() error {
		if err := syncAll(files); err != nil {
			commit.Discard(err)
			return err
		}
		return commit.Write(true)
	}, err
}

func (r *Runner) openFiles() (files []*file.Sink) {
	for _, o := range r.outputs {
		if o.file != nil {
			files = append(files, o.file)
		}
	}
	return files
}

func syncAll(files []*file.Sink) error {
	for _, f := range files {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) watermark() event.Time {
	if r.driver.Task() == nil {
		return event.NoTime
	}
	return r.driver.Task().Watermark()
}

// acknowledgement returns what tells the sources that want to know how far this commit has taken them.
func (r *Runner) acknowledgement() func() {
	var calls []func()
	if len(r.subscriptions) > 0 {
		offsets := r.offsets()
		calls = append(calls, func() { r.Committed(offsets) })
	}
	for _, in := range r.inputs {
		if reader := in.acknowledger.Load(); reader != nil {
			position := in.committed
			calls = append(calls, func() { (*reader).Acknowledge(position) })
		}
	}
	return func() {
		for _, call := range calls {
			call()
		}
	}
}

// Commit makes all that has been written so far durable. The events go on while it waits for the disk.
func (r *Runner) Commit() error {
	r.mu.Lock()
	err := r.driver.Commit(r.writing)
	commit := r.lastCommit
	r.mu.Unlock()
	return cmp.Or(err, commit.wait())
}

func (r *Runner) commitLocked() error { return r.awaitCommit(r.driver.Commit(r.writing)) }

// awaitCommit follows a commit of the driver's, whose result it takes.
func (r *Runner) awaitCommit(err error) error {
	return r.driver.Fail(cmp.Or(err, r.lastCommit.wait()))
}

// commitLast is the commit after which nothing is written.
func (r *Runner) commitLast() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.observeCounts()
	r.closed = true
	r.dirty = true
	return r.awaitCommit(r.driver.CommitLast(r.writing))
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
		case now := <-committing.C:
			if err := r.commitIfDue(now); err != nil {
				return err
			}
			committing.Reset(r.CommitInterval)
		}
	}
}

func (r *Runner) commitIfDue(now time.Time) error {
	if !r.pace.Due(now, r.CommitInterval) {
		return nil
	}
	const name = "the pipeline"
	r.Board.AwaitCommit(name)
	r.settleFiles()
	if err := r.Commit(); err != nil {
		return err
	}
	r.Board.EndWait(name)
	return nil
}

// settleFiles takes no lock, so that the events go on meanwhile.
func (r *Runner) settleFiles() {
	for _, f := range r.openFiles() {
		f.Settle()
	}
}
