package local

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// Run processes events until the inputs end, stop ends or something fails. The
// tables must be loaded, and followed if the run is live. It calls abandon, which
// must end every call that the steps are blocked in, when it has failed.
func (r *Runner) Run(stop context.Context, tables load.Set, abandon func()) error {
	r.gate.Tables = tables
	r.stop = stop
	r.handle = r.Board.Join(board.TaskInfo{Name: "task 0", End: len(r.Chain.Links)})
	defer r.handle.Leave()
	if err := r.start(stop); err != nil {
		return r.Abandon(err)
	}
	r.mu.Share(r.handle, r.Store, r.driver.SoundTask)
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
		reading, endReading := realtime.Either(running, stop)
		defer endReading()
		for {
			if err := r.process(running); err != nil || r.ended {
				return err
			}
			if err := r.grow(reading); err != nil {
				return err
			}
		}
	})
	err := checkDrained(group.Wait(), r.drains)
	succeeded := err == nil && r.whole
	if stop.Err() != nil && wait.IsStop(err) {
		err = nil
	}
	if err == nil && !r.Live {
		err = r.writeHeaders()
	}
	commitErr := r.commitLast()
	r.mu.Unshare()
	if r.gaveUp(commitErr) {
		return r.explainGivingUp(commitErr)
	}
	if commitErr != nil && !errors.Is(err, commitErr) {
		err = errors.Join(err, commitErr)
	}
	if err != nil || !succeeded {
		return err
	}
	if err := r.releaseSinks(); err != nil {
		return err
	}
	if err := r.finishWholeFiles(); err != nil {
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
	if err := r.driver.Start(partitions); err != nil {
		return err
	}
	r.gate.Observe(r.driver.Task())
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
		stop = r.writing // those records need the histories, and outlast a stop as a last commit does
	}
	makeRoom := func() error { return r.driver.MakeRoom(r.writing) }
	if err := r.Histories.Load(stop, r.driver.Task(), r.gate.Tables, nil, makeRoom); err != nil {
		return err
	}
	for _, o := range r.outputs {
		if err := r.openOutput(o); err != nil {
			return err
		}
	}
	r.saved.Restored = false
	r.saved.Unstarted = false
	r.dirty = true
	if err := r.driver.OpenSinks(r.writing); err != nil {
		return err
	}
	return r.commitLocked()
}

func (r *Runner) process(running context.Context) error {
	loop := realtime.Loop{
		Driver:          r.driver,
		Lock:            &r.mu,
		Gate:            &r.gate,
		Workers:         r.Workers,
		Resumable:       r.resumes(),
		Advanced:        r.observe,
		Deliver:         r.deliver,
		UnfinishedError: &r.unfinished,
	}
	err := loop.Run(running, r.stop, r.writing)
	_ = r.behind.Wait()             // a file that has failed fails again
	return cmp.Or(r.deliver(), err) // a failure leaves the jobs before it undelivered
}

// observe tells whoever asks for figures how the task stands.
func (r *Runner) observe() {
	r.handle.Post(r.driver.Task())
	r.observeCounts()
}

func (r *Runner) observeCounts() {
	counts := r.driver.Task().Counts()
	counts.Records += r.earlier.Records
	counts.Errors += r.earlier.Errors
	if counts != *r.counts.Load() {
		r.counts.Store(new(counts))
	}
}
