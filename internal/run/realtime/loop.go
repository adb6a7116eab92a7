// Package realtime runs a driver as both runners do: on all cores, by the wall
// clock, and sitting out the outages of its sinks.
package realtime

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/flow"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/gate"
)

// Now returns the wall time.
func Now() event.Time { return event.TimeOf(time.Now()) }

// Loop overlaps the jobs of a driver that has been started.
type Loop struct {
	Driver *driver.Driver
	// Lock is held while the driver advances. Whoever else uses the driver holds it too.
	Lock    sync.Locker
	Gate    *gate.Gate
	Workers int
	// Resumable says that the next run takes up a job that a stop has cut short.
	Resumable bool
	// Advanced is called under the lock, each time that the driver has advanced.
	Advanced func()
	// Deliver, if not nil, follows each job without the lock, while the next advances.
	Deliver func() error
	// UnfinishedError, if not nil, counts the bytes of the jobs that have been read and are not through.
	UnfinishedError *atomic.Int64
}

// Run returns when the input has ended or something has failed. The input's context
// ends with either of running and stop. Outputs are written under writing.
func (l Loop) Run(running, stop, writing context.Context) error {
	reading, endReading := Either(running, stop)
	defer endReading()
	orEndReading := func(err error) error {
		if err != nil {
			endReading()
		}
		return err
	}
	stages := flow.Stages[*driver.Job]{
		New: l.Driver.NewJob,
		// A job's records are decoded later, but still under the context that read them.
		Read: func(ctx context.Context, job *driver.Job) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return l.fill(reading, job)
		},
		Work:   l.Driver.Prepare,
		Finish: func(job *driver.Job) error { return orEndReading(l.finish(stop, writing, job)) },
	}
	if l.Deliver != nil {
		stages.Deliver = func(*driver.Job) error { return orEndReading(l.Deliver()) }
	}
	return flow.Run(running, l.Workers, stages)
}

func (l Loop) fill(ctx context.Context, job *driver.Job) error {
	err := l.Driver.Fill(ctx, job)
	if err == nil {
		l.Gate.Admit(job.Job)
		job.ReadBytes = int64(len(job.Chunk.Data))
		l.count(job.ReadBytes)
	}
	return err
}

func (l Loop) count(bytes int64) {
	if l.UnfinishedError != nil {
		l.UnfinishedError.Add(bytes)
	}
}

func (l Loop) finish(stop, writing context.Context, job *driver.Job) error {
	defer l.Gate.Finished()
	defer l.count(-job.ReadBytes)
	for {
		more, err := l.advance(writing, job)
		if err != nil {
			return err
		}
		if !more {
			job.Release()
			return nil
		}
		if l.Resumable && stop.Err() != nil { // a flood of released events can be long
			return stop.Err()
		}
	}
}

func (l Loop) advance(ctx context.Context, job *driver.Job) (more bool, err error) {
	l.Lock.Lock()
	defer l.Lock.Unlock()
	more, err = l.Driver.Advance(ctx, job, Now())
	if l.Driver.Err() == nil {
		l.Gate.Observe(l.Driver.Task())
		l.Advanced()
	}
	return more, err
}

// Either returns a context that ends when one of two does.
func Either(a, b context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(a)
	forget := context.AfterFunc(b, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}
