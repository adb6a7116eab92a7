package local

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/base/flow"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// Run processes events until the inputs end, stop ends or something fails. The
// tables must be loaded, and followed if the run is live. It calls abandon, which
// must end every call that the steps are blocked in, when it has failed.
func (r *Runner) Run(stop context.Context, tables load.Set, abandon func()) error {
	r.gate.Tables = tables
	r.seat = r.Board.Join(board.Occupant{Name: "task 0", End: len(r.Chain.Links)})
	defer r.seat.Leave()
	if err := r.start(stop); err != nil {
		return r.Abandon(err)
	}
	running, finished := context.WithCancel(context.WithoutCancel(stop))
	group, running := errgroup.WithContext(running)
	defer context.AfterFunc(running, abandon)()
	group.Go(func() error { return r.watchTables(running) })
	if len(r.subscriptions) > 0 {
		group.Go(func() error { return r.watchTopics(running) })
	}
	group.Go(func() error { return r.commitPeriodically(running) })
	group.Go(func() error {
		defer finished()
		for {
			if err := r.process(running, stop); err != nil || r.ended {
				return err
			}
			if err := r.grow(running, stop); err != nil {
				return err
			}
		}
	})
	err := checkDrained(group.Wait(), r.drains)
	succeeded := err == nil && r.whole
	if stop.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	if err == nil && !r.Live {
		err = r.writeHeaders()
	}
	if commitErr := r.commitLast(); err == nil || commitErr != nil && !errors.Is(err, commitErr) {
		err = errors.Join(err, commitErr)
	}
	if err != nil || !succeeded {
		return err
	}
	return r.publishOutputs()
}

func (r *Runner) openTask() error {
	partitions := make([]task.Partition, len(r.inputs))
	for i, in := range r.inputs {
		partitions[i] = in.Partition
		partitions[i].Position = in.committed
	}
	opened, err := task.Open(task.Config{Chain: r.Chain, Partitions: partitions, Store: r.Store, Hurry: r.gate.Hurry})
	if err != nil {
		return err
	}
	r.task = opened
	r.observe()
	return nil
}

func (r *Runner) start(stop context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.openTask(); err != nil {
		return err
	}
	if r.holdsPiped() {
		stop = r.publishing // those records need the histories, and outlast a stop as a last commit does
	}
	if err := r.Histories.Load(stop, r.task, r.gate.Tables, nil, r.commitLocked); err != nil {
		return err
	}
	r.dirty = true // where the inputs start is settled now
	for _, o := range r.outputs {
		if err := r.openOutput(o); err != nil {
			return err
		}
	}
	r.saved.Restored = false
	return r.commitLocked()
}

func (r *Runner) process(running, stop context.Context) error {
	reading, endReading := either(running, stop)
	defer endReading()
	err := flow.Run(running, r.Workers, flow.Stages[*task.Job]{
		New:  func() *task.Job { return r.task.NewJob(r.ChunkBytes) },
		Read: func(ctx context.Context, job *task.Job) error { return r.read(ctx, stop, reading, job) },
		Work: r.task.Prepare,
		Finish: func(job *task.Job) (err error) {
			defer r.gate.Finished()
			for more := true; more && err == nil; {
				// A flood of released events is long; what is durable can resume it.
				more, err = r.advance(job)
				if more && r.resumes() && err == nil {
					err = stop.Err()
				}
			}
			if err != nil {
				endReading()
			}
			return err
		},
		Deliver: func(*task.Job) (err error) {
			if err = r.deliver(); err != nil {
				endReading()
			}
			return err
		},
	})
	_ = r.behind.Wait()             // a sink that has failed fails again
	return cmp.Or(r.deliver(), err) // a failure leaves the jobs before it undelivered
}

func (r *Runner) advance(job *task.Job) (more bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken != nil {
		return false, r.broken
	}
	more, err = r.task.Advance(job, event.TimeOf(time.Now()))
	r.broken = r.behind.Wait()
	if r.broken != nil {
		return false, r.broken
	}
	for i, owed := range job.Outputs {
		r.broken = r.write(r.outputs[i], owed)
		if r.broken != nil {
			return false, r.broken
		}
	}
	if more {
		r.flushBehind(job)
	}
	job.ClearOutputs()
	r.spendSkips(job)
	r.dirty = r.dirty || len(job.Runs) > 0
	r.observe()
	if err == nil && r.Store != nil && r.Store.Full() {
		err = r.commitLocked()
	}
	return more, err
}

// flushBehind writes a job's outputs while the job, with other buffers, is filled
// again. The last such write must have ended.
func (r *Runner) flushBehind(job *task.Job) {
	if r.flushing == nil {
		r.flushing = make([]task.Output, len(job.Outputs))
	}
	job.Outputs, r.flushing = r.flushing, job.Outputs
	r.behind.Go(r.flush)
}

// deliver flushes the outputs. If that fails, nothing more is committed.
func (r *Runner) deliver() error {
	err := r.flush()
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.broken = cmp.Or(r.broken, err)
	}
	return err
}

// observe tells the reader, and whoever asks for figures, how the task stands.
func (r *Runner) observe() {
	r.gate.Observe(r.task)
	r.seat.Attend(r.task)
	counts := r.task.Counts()
	counts.Records, counts.Errors = counts.Records+r.earlier.Records, counts.Errors+r.earlier.Errors
	if counts != *r.counts.Load() {
		r.counts.Store(new(counts))
	}
}
