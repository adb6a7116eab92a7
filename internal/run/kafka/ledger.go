package kafka

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

const longestLedgerPause = 5 * time.Second

// ledger is a journal for what belongs to no one task: the plan, and which of the
// tables' bad records have been reported. Any instance may take it at any time.
// Fencing then fails the commit of one that has not seen the last, so updates
// take effect one after another.
type ledger struct {
	runner *Runner

	mu      sync.Mutex
	store   *state.Store
	journal *journal.Journal // nil while it is not held
	driver  *driver.Driver   // has no task, and commits reports to a sink as a task's would
}

// update commits the changes that change makes to the store. It calls change again
// if another instance came in between.
func (l *ledger) update(ctx context.Context, change func(*state.Store) error) error {
	return l.commit(ctx, func() error { return change(l.store) })
}

// report is update, together with the records for on_error that change returns.
func (l *ledger) report(ctx context.Context, change func(*state.Store) (reports []byte, err error)) error {
	r := l.runner
	output := r.Chain.ErrorOutput
	return l.commit(ctx, func() error {
		if err := l.driver.OpenSinks(ctx); err != nil {
			return err
		}
		reports, err := change(l.store)
		switch {
		case err != nil || reports == nil:
			return err
		case r.isConnector(output):
			return l.driver.WriteSink(ctx, output, reports)
		}
		return r.publish(ctx, l.journal, output, reports)
	})
}

func (l *ledger) commit(ctx context.Context, work func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Instances that start together fence each other, so the more they do, the further they spread out.
	for spread := 2 * reopenPause; ; spread = min(2*spread, longestLedgerPause) {
		err := l.try(ctx, work)
		if err != nil {
			l.release()
		}
		if !errors.Is(err, journal.ErrReopen) {
			return err
		}
		if !wait.For(ctx, rand.N(spread)) {
			return ctx.Err()
		}
	}
}

func (l *ledger) try(ctx context.Context, work func() error) error {
	if l.journal == nil {
		if err := l.acquire(ctx); err != nil {
			return err
		}
	}
	if err := work(); err != nil {
		return err
	}
	return l.driver.CommitLast(ctx)
}

func (l *ledger) acquire(ctx context.Context) (err error) {
	r := l.runner
	l.store, err = r.DB.Task(ledgerStore)
	if err != nil {
		return err
	}
	name := r.ledgerTopic()
	l.journal, err = journal.Open(ctx, r.journalOf(name, name, nil), l.store)
	if err != nil {
		return err
	}
	sinks := maps.Clone(r.sinks)
	maps.DeleteFunc(sinks, func(output int, _ connector.Sink) bool { return output != r.Chain.ErrorOutput })
	destinations := maps.Clone(r.Destinations)
	maps.DeleteFunc(destinations, func(output int, _ connector.Destination) bool { return output != r.Chain.ErrorOutput })
	l.driver = driver.New(driver.Config{
		Chain:        r.Chain,
		Store:        l.store,
		Committer:    ledgerCommitter{l.journal},
		Sinks:        sinks,
		Destinations: destinations,
		Receipts:     ledgerCommitter{},
		Log:          r.Log,
	})
	return nil
}

// ledgerCommitter has no job to write and no position to keep. Its one output is
// on_error, which cannot refuse, and whose reports are counted as they are made.
type ledgerCommitter struct{ *journal.Journal }

func (ledgerCommitter) Write(context.Context, *task.Job, bool) error { return nil }

func (ledgerCommitter) Delivered(int, int64)                       {}
func (ledgerCommitter) Refused(context.Context, task.Output) error { return nil }

func (c ledgerCommitter) Commit(ctx context.Context, _ driver.Checkpoint) error {
	return c.Journal.Commit(ctx, nil)
}

func (r *Runner) ledgerTopic() string { return r.stages[0].prefix + "-ledger" }

func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release()
}

func (l *ledger) release() {
	if l.journal != nil {
		_ = l.driver.Close() // whatever its sink was given has been committed, or will be given again
		l.journal.Close()
	}
	if l.store != nil {
		l.store.Close()
	}
	l.journal, l.store = nil, nil
}
