package kafka

import (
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
	var stop, alive context.Context
	alive, w.abandon = context.WithCancel(context.WithoutCancel(r.stop))
	stop, w.stop = context.WithCancel(r.stop)
	context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, w.abandon) })
	go func() {
		defer close(w.done)
		defer w.stop()
		switch err := r.work(stop, alive, id, parallel, &w.finished); {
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

func (r *Runner) work(stop, alive context.Context, id taskID, parallel int, finished *atomic.Bool) error {
	for {
		if r.isMember(stop) {
			s := &session{Runner: r, id: id, parallel: parallel, stop: stop, alive: alive}
			err := s.open()
			if err == nil {
				err = s.loadHistories()
			}
			if err == nil {
				err = s.run()
			}
			if err == nil && stop.Err() == nil {
				finished.Store(true)
				err = s.linger()
			}
			if closeErr := s.close(); closeErr != nil {
				return closeErr
			}
			if !canReopen(err) || stop.Err() != nil {
				return err
			}
			if !errors.Is(err, journal.ErrRejoin) {
				r.Log.Warn(fmt.Sprintf("%s starts again from its last commit", id), "cause", err)
			}
		}
		if !wait.For(stop, reopenPause/2+rand.N(reopenPause)) {
			return stop.Err()
		}
	}
}

// loadHistories gives the task its own keys of the histories that it lacks.
func (s *session) loadHistories() error {
	if s.id.stage.Index == 0 {
		return nil
	}
	return s.Histories.Load(s.stop, s.driver.Task(), s.gate.Tables, s.opening().Owns, s.commit)
}
