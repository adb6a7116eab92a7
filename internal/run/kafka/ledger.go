package kafka

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
)

// ledger is a journal for what belongs to no one task: the plan, and which of the
// tables' bad records have been reported. Any instance may take it at any time.
// Fencing then fails the commit of one that has not seen the last, so updates
// take effect one after another.
type ledger struct {
	runner *Runner

	mu      sync.Mutex
	store   *state.Store
	journal *journal.Journal // nil while it is not held
}

// update commits the changes that change makes to the store, with the records
// for on_error that it returns, if any. It calls change again if another instance
// came in between.
func (l *ledger) update(ctx context.Context, change func(*state.Store) (rejections []byte, err error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		err := l.try(ctx, change)
		if err != nil {
			l.release()
		}
		if !errors.Is(err, journal.ErrReopen) {
			return err
		}
		if !wait.For(ctx, rand.N(4*reopenPause)) {
			return ctx.Err()
		}
	}
}

func (l *ledger) try(ctx context.Context, change func(*state.Store) (rejections []byte, err error)) (err error) {
	if r := l.runner; l.journal == nil {
		l.store, err = r.DB.Task(ledgerStore)
		if err != nil {
			return err
		}
		name := r.ledgerTopic()
		l.journal, err = journal.Open(ctx, r.journalOf(name, name), l.store)
		if err != nil {
			return err
		}
	}
	rejections, err := change(l.store)
	if err == nil && rejections != nil {
		err = l.runner.publish(ctx, l.journal, l.runner.Chain.ErrorOutput, rejections)
	}
	if err != nil {
		return err
	}
	return l.journal.Commit(ctx, nil)
}

func (r *Runner) ledgerTopic() string { return r.stages[0].prefix + "-ledger" }

func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release()
}

func (l *ledger) release() {
	if l.journal != nil {
		l.journal.Close()
	}
	if l.store != nil {
		l.store.Close()
	}
	l.journal, l.store = nil, nil
}
