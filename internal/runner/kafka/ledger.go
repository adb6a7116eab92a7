package kafka

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"example.com/garnish/internal/feed"
	"example.com/garnish/internal/intake"
	"example.com/garnish/internal/runner/journal"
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
		if !sleep(ctx, rand.N(4*reopenPause)) {
			return ctx.Err()
		}
	}
}

func (l *ledger) try(ctx context.Context, change func(*state.Store) (rejections []byte, err error)) (err error) {
	if r := l.runner; l.journal == nil {
		if l.store, err = r.DB.Task(ledgerStore); err != nil {
			return err
		}
		name := r.stages[0].prefix + "-ledger"
		if l.journal, err = journal.Open(ctx, r.journalOf(name, name), l.store); err != nil {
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

// rejecter reports each bad record of a log table once, although every instance
// meets it. Instances read partitions in different orders, so a record is known
// by its place and content and not by its number.
type rejecter struct {
	ctx    context.Context //nolint:containedctx // feed.Rejecter's methods take none.
	runner *Runner

	mu   sync.Mutex
	held []rejected
}

type rejected struct {
	name  string // in the ledger
	frame []byte
}

// Rejecter returns the way from the tables to on_error. It works until ctx ends.
func (r *Runner) Rejecter(ctx context.Context) feed.Rejecter { return &rejecter{ctx: ctx, runner: r} }

func (r *rejecter) Reject(log string, _ int64, rejection intake.Rejection) error {
	chain := r.runner.Chain
	frame, err := chain.AppendRejection(nil, chain.Encoders[chain.ErrorOutput], rejection)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", log, rejection.Place, rejection.Raw))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = append(r.held, rejected{name: "rejected " + string(sum[:16]), frame: frame})
	return nil
}

func (r *rejecter) Commit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	output, fresh := r.runner.Chain.ErrorOutput, int64(0)
	err := r.runner.ledger.update(r.ctx, func(store *state.Store) ([]byte, error) {
		var frames []byte
		fresh = 0
		for _, bad := range r.held {
			if store.Meta(bad.name) == nil {
				store.SetMeta(bad.name, []byte{1})
				frames, fresh = append(frames, bad.frame...), fresh+1
			}
		}
		return frames, store.Err()
	})
	if err == nil {
		r.held = nil
		r.runner.tally.addRejections(output, fresh)
	}
	return err
}
