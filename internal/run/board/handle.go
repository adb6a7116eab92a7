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

const maxAnswersInTurn = 64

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
	// turn has a value while nobody uses the task. Whoever takes that may, and then calls pass.
	turn    chan struct{}
	current func() *task.Task
	left    chan struct{}
	status  atomic.Pointer[Status]
	posted  time.Time
}

type question struct {
	ask      func(*task.Task)
	answered chan error
}

// Post is called by whoever has the task, between jobs.
func (s *Handle) Post(t *task.Task) {
	if s == nil {
		return
	}
	if time.Since(s.posted) >= postPeriod {
		s.status.Store(statusOf(t))
		s.posted = time.Now()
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

// Leave takes the task off the board, after the last call of Post.
func (s *Handle) Leave() {
	if s != nil {
		s.board.remove(s)
		close(s.left)
	}
}

// Status returns what the task last posted.
func (s *Handle) Status() *Status { return s.status.Load() }

// Ask calls ask with the task to itself, unless ctx ends first. Events wait meanwhile, so it must be brief.
func (s *Handle) Ask(ctx context.Context, ask func(*task.Task)) error {
	q := question{ask: ask, answered: make(chan error, 1)}
	select {
	case s.questions <- q:
	case <-s.turn:
		defer s.pass()
		s.answer(q)
	case <-s.left:
		return ErrLeft
	case <-ctx.Done():
		return ctx.Err()
	}
	return <-q.answered
}

// pass gives up the turn. It first answers those who wait, which is quicker than to wake each
// for a turn of its own. The turn goes in order of asking, so they cannot starve the runner.
func (s *Handle) pass() {
	defer func() { s.turn <- struct{}{} }()
	for range maxAnswersInTurn {
		select {
		case q := <-s.questions:
			s.answer(q)
		default:
			return
		}
	}
}

func (s *Handle) answer(q question) {
	err := ErrLeft
	defer func() { q.answered <- err }()
	t := s.current()
	if t == nil {
		return
	}
	q.ask(t)
	if t.Sound() {
		err = nil
	}
}
