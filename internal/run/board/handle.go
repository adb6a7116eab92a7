package board

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// postPeriod is the least time between two postings of a task's status.
const postPeriod = 50 * time.Millisecond

// ErrLeft says that a task has stopped, or has gone to another instance.
var ErrLeft = errors.New("the task is no longer running here")

// TaskInfo describes a task.
type TaskInfo struct {
	Name string
	// The task runs the links of the pipeline's chain from First up to End.
	First, End int
	// Owns reports whether a key's events come to this task. Nil means that any may.
	Owns func(key []byte) bool
	// Shards has the task's own parts of tables, in the places of those tables.
	Shards load.Set
}

// Status is what a task last posted. It never changes.
type Status struct {
	Watermark  event.Time
	Full       bool
	Waiting    []report.Waiting
	Partitions []task.Partition
	Positions  []source.Position // of each partition
}

// Handle is how other goroutines reach one task.
type Handle struct {
	TaskInfo
	board     *Board
	questions chan question
	left      chan struct{}
	status    atomic.Pointer[Status]
	posted    time.Time
}

type question struct {
	ask      func(*task.Task)
	answered chan struct{}
}

// Serve is called by whoever has the task, between jobs. It answers at most one
// question, so that no number of them can starve the input.
func (s *Handle) Serve(t *task.Task) {
	if s == nil {
		return
	}
	if time.Since(s.posted) >= postPeriod {
		s.status.Store(statusOf(t))
		s.posted = time.Now()
	}
	select {
	case q := <-s.questions:
		q.ask(t)
		close(q.answered)
	default:
	}
}

func statusOf(t *task.Task) *Status {
	status := &Status{Watermark: t.Watermark(), Full: t.Full(), Partitions: t.Partitions(), Positions: t.Positions()}
	for name, buffer := range t.Buffers() {
		waiting := report.Waiting{Step: name, Events: buffer.Parked()}
		if parking, ok := buffer.(operator.Parking); ok && waiting.Events > 0 {
			waiting.Since = parking.ParkedSince().Std()
		}
		status.Waiting = append(status.Waiting, waiting)
	}
	return status
}

// Leave takes the task off the board, after the last call of Serve.
func (s *Handle) Leave() {
	if s != nil {
		s.board.remove(s)
		close(s.left)
	}
}

// Status returns what the task last posted.
func (s *Handle) Status() *Status { return s.status.Load() }

// Ask has the task call ask between two jobs, unless ctx ends first. Events wait
// meanwhile, so ask must be brief.
func (s *Handle) Ask(ctx context.Context, ask func(*task.Task)) error {
	q := question{ask: ask, answered: make(chan struct{})}
	select {
	case s.questions <- q:
		<-q.answered
		return nil
	case <-s.left:
		return ErrLeft
	case <-ctx.Done():
		return ctx.Err()
	}
}
