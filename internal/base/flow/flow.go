// Package flow runs jobs through stages that overlap: a serial one, a parallel
// one, and one or two serial ones that see the jobs in their first order.
package flow

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Stages is what happens to each job. Jobs are reused, and a few per worker
// exist at once, which bounds the memory in flight.
type Stages[J any] struct {
	// New makes a job. Calls do not overlap.
	New func() J
	// Read fills a job, or returns io.EOF. Its context ends when a later stage fails.
	Read func(context.Context, J) error
	// Work runs on many jobs at once.
	Work func(J)
	// Finish takes the jobs one at a time, in the order they were read.
	Finish func(J) error
	// Deliver, if not nil, takes the finished jobs in the same way, while Finish
	// goes on with later ones. Once either has failed, neither is called again.
	Deliver func(J) error
}

// Run returns once Read has returned an error and every job before it has been
// finished and delivered, or once a later stage has failed.
//
// No goroutine is set aside for a stage. A worker does whatever is most urgent,
// so a job tends to stay in one core's cache and no core waits for its turn.
func Run[J any](ctx context.Context, workers int, stages Stages[J]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &flow[J]{Stages: stages, cancel: cancel, ring: make([]slot[J], 2*workers)}
	f.changed.L = &f.mu
	var group sync.WaitGroup
	for range workers {
		group.Go(func() { f.work(ctx) })
	}
	group.Wait()
	if f.finishErr != nil {
		return f.finishErr
	}
	if errors.Is(f.readErr, io.EOF) {
		return nil
	}
	return f.readErr
}

type slot[J any] struct {
	job    J
	worked bool
}

// Jobs numbered from delivered up to read are in flight, job n in ring[n%len].
type flow[J any] struct {
	Stages[J]
	cancel context.CancelFunc

	mu                             sync.Mutex
	changed                        sync.Cond
	ring                           []slot[J]
	idle                           []J
	read, finished, delivered      int
	reading, finishing, delivering bool
	readErr, finishErr             error
}

// work does not defer its unlock: stages run without the lock, so that would
// bury a stage's panic under a fatal error.
func (f *flow[J]) work(ctx context.Context) {
	f.mu.Lock()
	for f.finishErr == nil && (f.readErr == nil || f.delivered < f.read) {
		switch {
		case !f.finishing && f.ring[f.finished%len(f.ring)].worked:
			f.finishOne()
		case !f.delivering && f.delivered < f.finished:
			f.deliverOne()
		case !f.reading && f.readErr == nil && f.read-f.delivered < len(f.ring):
			f.startOne(ctx)
		default:
			f.changed.Wait()
		}
	}
	f.changed.Broadcast()
	f.mu.Unlock()
}

func (f *flow[J]) startOne(ctx context.Context) {
	var job J
	if last := len(f.idle) - 1; last >= 0 {
		job, f.idle = f.idle[last], f.idle[:last]
	} else {
		job = f.New()
	}
	f.reading = true
	f.mu.Unlock()
	err := f.Read(ctx, job)
	f.mu.Lock()
	f.reading, f.readErr = false, err
	if err != nil {
		return
	}
	place := &f.ring[f.read%len(f.ring)]
	f.read++
	f.changed.Signal()
	f.mu.Unlock()
	f.Work(job)
	f.mu.Lock()
	*place = slot[J]{job: job, worked: true}
}

func (f *flow[J]) finishOne() {
	place := &f.ring[f.finished%len(f.ring)]
	if f.call(f.Finish, place.job, &f.finishing) {
		place.worked = false
		f.finished++
		f.changed.Signal()
	}
}

func (f *flow[J]) deliverOne() {
	job := f.ring[f.delivered%len(f.ring)].job
	if f.Deliver == nil || f.call(f.Deliver, job, &f.delivering) {
		f.delivered++
		f.idle = append(f.idle, job)
		f.changed.Signal()
	}
}

// call runs a serial stage without the lock, and reports whether it succeeded.
func (f *flow[J]) call(stage func(J) error, job J, busy *bool) bool {
	*busy = true
	f.mu.Unlock()
	err := stage(job)
	f.mu.Lock()
	*busy = false
	if err != nil && f.finishErr == nil {
		f.finishErr = err
		f.cancel()
	}
	return err == nil
}
