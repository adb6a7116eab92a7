package driver

import (
	"cmp"
	"context"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/task"
)

// Committer is where a task's work becomes durable. It also writes the outputs
// that can be part of that commit itself: files, which are cut back to it after
// a crash, and topics, which share its transaction.
type Committer interface {
	// Write takes its own outputs from a job. With more, the job is advanced again
	// at once, so a committer that keeps their buffers must leave it others.
	Write(ctx context.Context, job *task.Job, more bool) error
	// Pending reports whether it has a reason of its own to commit.
	Pending() bool
	// Commit makes all that was written and sent, the store's changes and the
	// checkpoint take effect together. After an error, they may or may not have.
	Commit(ctx context.Context, checkpoint Checkpoint) error
}

// Checkpoint is what the next driver of a task is started with. It is empty
// before Start, and valid only during the commit.
type Checkpoint struct {
	Positions []source.Position // by partition
	Senders   exchange.Senders
}

// Commit makes all that has been done so far durable and then
// visible in the sinks. It does nothing if only the clock has moved.
func (d *Driver) Commit(ctx context.Context) error {
	if d.failure != nil {
		return d.failure
	}
	return d.Fail(d.commit(ctx))
}

// CommitLast is Commit for a task that is stopping. It leaves the next stage with
// the task's watermark, and the store with nothing that an output has yet to be told.
func (d *Driver) CommitLast(ctx context.Context) error {
	if err := d.SendMarks(ctx); err != nil {
		return err
	}
	if !d.sinks.held {
		if err := d.Fail(d.drain(ctx)); err != nil {
			return err
		}
	}
	err := d.Commit(ctx)
	if err == nil && len(d.sinks.writers) > 0 {
		err = d.Commit(ctx)
	}
	return cmp.Or(err, d.refusal)
}

// Heartbeat is Commit for a task that has read all that this run is to read, and is
// advanced no more. It tells the next stage not to wait for it, as of wall time now.
func (d *Driver) Heartbeat(ctx context.Context, now event.Time) error {
	d.finished = now
	return d.Commit(ctx)
}

// MakeRoom empties a store that is full.
func (d *Driver) MakeRoom(ctx context.Context) error {
	if d.durable() {
		return d.Commit(ctx)
	}
	return d.spill()
}

// spill moves the changes of a store that is not durable to its disk.
func (d *Driver) spill() error {
	d.task.Flush()
	return d.Fail(d.cfg.Store.Commit(false))
}

func (d *Driver) durable() bool { return d.cfg.Store != nil && d.cfg.Store.Durable() }

func (d *Driver) pending() bool { return d.dirty || d.cfg.Committer.Pending() }

func (d *Driver) commit(ctx context.Context) error {
	if d.durable() && d.cfg.Store.Err() != nil {
		return d.cfg.Store.Err()
	}
	if err := d.sendMarks(ctx); err != nil {
		return err
	}
	if err := d.ship(ctx); err != nil {
		return err
	}
	if !d.pending() {
		return nil
	}
	for _, to := range d.destinations {
		if err := to.Save(); err != nil {
			return err
		}
	}
	if err := d.sinks.prepare(ctx); err != nil {
		return err
	}
	var checkpoint Checkpoint
	if d.task != nil {
		checkpoint = Checkpoint{Positions: d.task.Positions(), Senders: d.senders}
		if d.durable() {
			d.task.Flush()
		}
	}
	if err := d.cfg.Committer.Commit(ctx, checkpoint); err != nil {
		return err
	}
	d.dirty = false
	for _, to := range d.destinations {
		to.Dispatch()
	}
	return d.sinks.commit(ctx)
}

// SendMarks tells the next stage how the task stands, as a commit does.
func (d *Driver) SendMarks(ctx context.Context) error {
	if d.failure != nil {
		return d.failure
	}
	return d.Fail(d.sendMarks(ctx))
}

func (d *Driver) sendMarks(ctx context.Context) error {
	if d.sender == nil {
		return nil
	}
	marks := d.sender.Marks(exchange.Standing{Idle: d.idle(), ReadAt: d.readAt, Progress: d.task.Progress(), Frontier: d.frontier, Finished: d.finished})
	if len(marks) == 0 {
		return nil
	}
	d.dirty = true
	return d.cfg.Transport.Send(ctx, marks)
}

// idle reports that the task will send nothing until it has read more. A later
// stage's own timers go on firing while its input is idle.
func (d *Driver) idle() bool {
	hasOwnTimers := d.cfg.Stage.Previous != nil && d.cfg.Stage.Timed
	return d.task.Idle() && d.parked == 0 && !hasOwnTimers
}
