package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/kafka/journal"
)

const reopenPause = 200 * time.Millisecond

// worker runs a task for as long as it is assigned, in one session after another.
type worker struct {
	stop    func() // has it commit and end
	abandon func() // has it end at once
	done    chan struct{}
	// finished says that the task has reached its goals and committed.
	finished atomic.Bool
}

func (r *Runner) startWorker(id taskID, parallel int) *worker {
	w := &worker{done: make(chan struct{})}
	promoted := r.promote(id)
	var stop, alive context.Context
	alive, w.abandon = context.WithCancel(context.WithoutCancel(r.stop))
	stop, w.stop = context.WithCancel(r.stop)
	context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, w.abandon) })
	go func() {
		defer close(w.done)
		defer w.stop()
		defer r.Board.EndWait(id.String())
		held := promoted()
		err := r.work(stop, alive, held, parallel, &w.finished)
		err = cmp.Or(held.close(), err)
		switch {
		case err == nil:
		case errors.Is(err, wait.ErrGaveUp):
			r.noteGivingUp(id, err)
		case stop.Err() == nil || !canReopen(err) && !wait.IsStop(err):
			r.fail(err)
		}
	}()
	return w
}

// noteGivingUp fails an instance that is stopping. One that has only lost the task goes on.
func (r *Runner) noteGivingUp(id taskID, err error) {
	err = fmt.Errorf("%s: %w; nothing is lost, and whoever runs the task next goes on from its last commit", id, err)
	if r.stop.Err() != nil {
		r.fail(err)
	} else {
		r.Log.Warn(err.Error())
	}
}

func canReopen(err error) bool {
	return errors.Is(err, journal.ErrReopen) || errors.Is(err, journal.ErrRejoin)
}

func (r *Runner) work(stop, alive context.Context, held *replica, parallel int, finished *atomic.Bool) error {
	id, recovering := held.id, false
	for {
		r.Board.AwaitCommit(id.String())
		if r.isMember(stop) {
			s := &session{Runner: r, id: id, replica: held, recovering: recovering, parallel: parallel, stop: stop, alive: alive}
			err := s.live(finished)
			if closeErr := s.close(); closeErr != nil {
				return closeErr
			}
			if !canReopen(err) || stop.Err() != nil {
				return err
			}
			if s.journal != nil { // the store may have changes that were never committed
				if err := held.close(); err != nil {
					return err
				}
			}
			recovering = !errors.Is(err, journal.ErrRejoin)
			if recovering {
				r.Log.Warn(fmt.Sprintf("%s starts again from its last commit", id), "cause", err)
			}
		}
		if !wait.For(stop, reopenPause/2+rand.N(reopenPause)) {
			return stop.Err()
		}
	}
}

// live takes a session from its opening to its last commit.
func (s *session) live(finished *atomic.Bool) error {
	if err := s.open(); err != nil {
		return err
	}
	if err := s.loadHistories(); err != nil {
		return err
	}
	if err := s.run(); err != nil || s.stop.Err() != nil {
		return err
	}
	finished.Store(true)
	s.Board.EndWait(s.id.String())
	return s.linger()
}

// loadHistories gives the task its own keys of the histories that it lacks.
func (s *session) loadHistories() error {
	if s.id.stage.Index == 0 {
		return nil
	}
	return s.Histories.Load(s.stop, s.driver.Task(), s.gate.Tables, s.id.opening().Owns, s.commit)
}
