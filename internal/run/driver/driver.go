// Package driver is the loop that every task runs in: fill a job, advance the task
// through it, write what comes out, and commit. It reads no clock and starts no
// goroutine. The local runner, the Kafka runner, the sandbox and the simulation
// differ only in their [Input], their [Committer] and when they call it.
//
//	Input.Fill -> Prepare -> Advance -> Committer.Write, Transport.Send, sinks' and spools' Write
//	Commit: marks -> spools' Seal -> sinks' Prepare -> Committer.Commit -> spools' Dispatch, sinks' Commit
package driver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// Input is the partitions that a task reads.
type Input interface {
	// Fill gives an empty job its tables, the status of each partition, and the next
	// records if there are any. It returns io.EOF when no job is to follow.
	Fill(ctx context.Context, job *task.Job) error
}

// Receipts is told how shipments have fared, as part of the next commit.
type Receipts interface {
	// Delivered counts the events that an output has taken.
	Delivered(output int, events int64)
	// Refused is Committer.Write for the on_error output alone.
	Refused(ctx context.Context, reports task.Output) error
}

// Config is what a driver is made of.
type Config struct {
	Chain  *task.Chain // of the whole pipeline
	Stage  *exchange.Stage
	Number int32 // of the task in its stage
	// Store is nil if nothing needs one. Unless it is durable, no commit includes it.
	Store *state.Store

	Input     Input
	Committer Committer
	// Receiver is what Input fills its jobs from, in a stage after the first.
	Receiver *exchange.Receiver
	// Transport leads to the next stage, if there is one.
	Transport exchange.Transport
	// Sinks are the outputs that the committer does not write, by number.
	Sinks map[int]connector.Sink
	// Destinations are others that it does not write. They need Receipts and Log.
	Destinations map[int]connector.Destination
	Receipts     Receipts
	Log          *slog.Logger

	ChunkBytes int
	// RevisionPeriod is how long the revisions of a result are gathered.
	RevisionPeriod time.Duration
	// Hurry asks for a table to be probed soon.
	Hurry func(table int)
}

// Driver runs one task.
//
// Fill is called one job at a time, and Prepare on any number at once. Both may
// overlap the other methods, which are called one at a time. Between any two of
// those the task's state, its positions and what has been written agree, so a
// commit may come. Once they might not, the driver has failed, and stays so.
type Driver struct {
	cfg    Config
	task   *task.Task       // nil until Start
	sender *exchange.Sender // nil in the last stage
	sinks  sinks

	destinations []destination
	opened       bool  // the sinks and destinations are
	draining     bool  // shipments are sealed whether they are due or not
	refusal      error // the first that had no on_error output to go to

	senders  exchange.Senders // as of the task's last record
	readAt   event.Time       // a wall time by which all that the task has had was written
	frontier event.Time       // the event time that it has come to
	finished event.Time       // of the last Heartbeat

	parked  int64
	dirty   bool // the task has done something since the last commit
	failure error
}

// Job is one batch on its way through a driver.
type Job struct {
	*task.Job
	// ReadBytes is for the runner, which may note there how large the job was when it was read.
	ReadBytes int64
	receipt   exchange.Receipt
	applied   int // how many of its updates the task has passed
}

// New returns a driver with no task yet. It can already write to sinks, and commit.
func New(cfg Config) *Driver { return &Driver{cfg: cfg} }

// Start opens the task from what is in the store. It may be called again, when no
// job is under way, to replace the task by one with other partitions.
func (d *Driver) Start(partitions []task.Partition) (err error) {
	if d.task != nil && d.cfg.Store != nil && !d.durable() {
		if err := d.spill(); err != nil {
			return err
		}
	}
	chain := *d.cfg.Chain
	chain.Links = d.cfg.Stage.Links
	if d.cfg.Stage.Next != nil {
		d.sender = exchange.NewSender(d.cfg.Stage, d.cfg.Number)
		d.sender.Attach(&chain)
	}
	cfg := task.Config{Chain: &chain, Partitions: partitions, Store: d.cfg.Store, Hurry: d.cfg.Hurry, RevisionPeriod: d.cfg.RevisionPeriod}
	if d.cfg.Stage.Previous != nil {
		cfg.Groups = d.cfg.Stage.GroupsOf(d.cfg.Number)
	}
	opened, err := task.Open(cfg)
	if err != nil {
		return err
	}
	d.task = opened
	if d.cfg.Receiver != nil {
		d.senders = d.cfg.Receiver.Senders()
	}
	d.readAt = event.NoTime
	d.frontier = event.NoTime
	d.finished = event.NoTime
	d.parked = opened.Counts().Parked
	d.dirty = true // the first commit settles where the partitions start
	return nil
}

// Task returns nil before Start. The caller must not advance it.
func (d *Driver) Task() *task.Task { return d.task }

// SoundTask is Task, but returns nil once the driver has failed.
func (d *Driver) SoundTask() *task.Task {
	if d.failure != nil {
		return nil
	}
	return d.task
}

// NewJob returns a job that can be filled any number of times.
func (d *Driver) NewJob() *Job { return &Job{Job: d.task.NewJob(d.cfg.ChunkBytes)} }

// Step takes one job all the way, at wall time now. It is for callers that have one goroutine.
func (d *Driver) Step(ctx context.Context, job *Job, now event.Time) error {
	if err := d.Fill(ctx, job); err != nil {
		return err
	}
	d.Prepare(job)
	for {
		more, err := d.Advance(ctx, job, now)
		if err != nil || !more {
			return err
		}
	}
}

// Fill reads the next job.
func (d *Driver) Fill(ctx context.Context, job *Job) error {
	job.Reset()
	if err := d.cfg.Input.Fill(ctx, job.Job); err != nil {
		return err
	}
	if d.cfg.Receiver != nil {
		d.cfg.Receiver.Note(&job.receipt)
		job.applied = 0
	}
	return nil
}

// Prepare does the part of a job that needs no state.
func (d *Driver) Prepare(job *Job) { d.task.Prepare(job.Job) }

// Advance goes on with a prepared job, and writes what comes of it. Jobs come in
// the order they were filled, each until there is no more. The error of a bad
// event does not fail the driver, so all that came before it can be committed.
func (d *Driver) Advance(ctx context.Context, job *Job, now event.Time) (more bool, err error) {
	if d.failure != nil {
		return false, d.failure
	}
	more, err = d.task.Advance(job.Job, now)
	d.follow(job, now, !more && err == nil)
	if err := d.write(ctx, job, more); err != nil {
		return false, d.Fail(err)
	}
	parked := d.task.Counts().Parked
	d.dirty = d.dirty || len(job.Runs) > 0 || parked != d.parked
	d.parked = parked
	if err == nil && d.cfg.Store != nil && d.cfg.Store.Full() {
		err = d.MakeRoom(ctx)
	}
	if err == nil {
		err = d.Fail(d.awaitDestinations(ctx))
	}
	return more, cmp.Or(err, d.refusal)
}

// follow notes how far the task has come through a job.
func (d *Driver) follow(job *Job, now event.Time, through bool) {
	if d.cfg.Receiver == nil {
		d.frontier = d.task.LastTime()
		if len(job.Runs) > 0 || d.readAt == event.NoTime {
			d.readAt = now
		}
		return
	}
	passed := max(job.Done()-1, 0) // the first record is blank
	d.senders.Apply(job.receipt.Updates[job.applied:passed]...)
	job.applied = passed
	d.readAt = job.receipt.ReadAt
	if through {
		d.frontier = job.receipt.Frontier
	}
}

func (d *Driver) write(ctx context.Context, job *Job, more bool) error {
	for output, events := range job.Outputs {
		if events.Events == 0 {
			continue
		}
		d.dirty = true
		var err error
		if output == len(d.cfg.Chain.Encoders) {
			err = d.cfg.Transport.Send(ctx, d.sender.Events(events, d.readAt))
		} else {
			err = d.writeConnector(ctx, output, events.Data)
		}
		if err != nil {
			return err
		}
	}
	err := d.cfg.Committer.Write(ctx, job.Job, more)
	job.ClearOutputs()
	return err
}

// writeConnector does nothing for an output that the committer writes.
func (d *Driver) writeConnector(ctx context.Context, output int, events []byte) error {
	if d.cfg.Sinks[output] != nil {
		return d.sinks.write(ctx, output, events)
	}
	for _, to := range d.destinations {
		if to.output == output {
			return to.Write(events)
		}
	}
	return nil
}

// Fail keeps anything more from being committed, unless err is nil. It returns
// the driver's first failure.
func (d *Driver) Fail(err error) error {
	if d.failure == nil {
		d.failure = err
	}
	return d.failure
}

// Err returns the driver's first failure.
func (d *Driver) Err() error { return d.failure }

// Close closes the sinks' writers, and interrupts deliveries. It leaves the store open.
func (d *Driver) Close() error { return errors.Join(d.sinks.close(), d.closeDestinations()) }
