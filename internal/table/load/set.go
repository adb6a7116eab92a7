package load

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/catalog"
)

// Set is the feeds of a pipeline, in the order of its tables. It has nil for a
// table that is held elsewhere, such as a sharded one, and passes that over.
type Set []*Feed

func (s Set) held() iter.Seq2[int, *Feed] {
	return func(yield func(int, *Feed) bool) {
		for i, f := range s {
			if f != nil && !yield(i, f) {
				return
			}
		}
	}
}

// TableError says which table could not be loaded.
type TableError struct {
	Table string
	Err   error
}

func (e *TableError) Error() string { return fmt.Sprintf("%v (loading table %s)", e.Err, e.Table) }
func (e *TableError) Unwrap() error { return e.Err }

// Load loads the tables, so many at once, and returns when each is current as of the call.
// Pipes wait for no turn: their writer may feed several, and get no further until all are read.
func (s Set) Load(ctx context.Context, policy wait.Policy, atOnce int) error {
	turns := semaphore.NewWeighted(int64(atOnce))
	return s.each(ctx, func(f *Feed, ctx context.Context) error {
		if !f.isPipe {
			if err := turns.Acquire(ctx, 1); err != nil {
				return err
			}
			defer turns.Release(1)
		}
		return f.load(ctx, policy)
	})
}

// Follow keeps the tables current until ctx ends, and calls changed whenever one
// has a new view.
func (s Set) Follow(ctx context.Context, changed func()) error {
	return s.each(ctx, func(f *Feed, ctx context.Context) error { return f.follow(ctx, changed) })
}

func (s Set) each(ctx context.Context, do func(*Feed, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range s.held() {
		group.Go(func() error {
			if err := do(f, ctx); err != nil {
				return &TableError{Table: f.use.Spec.Name, Err: err}
			}
			return nil
		})
	}
	return group.Wait()
}

// Pin fills tables with the present views.
func (s Set) Pin(tables *catalog.Tables) {
	for i, f := range s.held() {
		tables.CurrentAsOf[i] = f.CurrentAsOf() // first, so that the view is at least that new
		tables.Views[i] = f.loader.view()
	}
}

const (
	// courtesy is how long events wait for a log that they do not have to wait for.
	courtesy = 20 * time.Millisecond
	// pushedTrust is how long after a probe a pushed log needs no such courtesy.
	// It keeps a busy input from probing for every batch.
	pushedTrust = 100 * time.Millisecond
)

// AwaitLogs keeps events that were written by wall time at from overtaking rows
// that were written before them. It waits for a log that is joined as of event
// time however long that takes, and for any other log only briefly.
func (s Set) AwaitLogs(ctx context.Context, at event.Time) error {
	late := false
	for _, f := range s.held() {
		if f.trails(at) {
			f.Hurry() // all at once, so that the probes overlap
			late = true
		}
	}
	if !late {
		return ctx.Err()
	}
	brief, cancel := context.WithTimeout(ctx, courtesy)
	defer cancel()
	for _, f := range s.held() {
		switch {
		case !f.trails(at):
		case f.use.AsOf:
			if err := f.await(ctx, at); err != nil {
				return err
			}
		default:
			_ = f.await(brief, at) // running out of patience is no failure
		}
	}
	return ctx.Err()
}

// trails reports whether events written by wall time at should wait for the table.
func (f *Feed) trails(at event.Time) bool {
	if f.cadence.Pushed && !f.use.AsOf {
		at = at.Add(-pushedTrust)
	}
	return f.isLog && f.CurrentAsOf() < at
}

// CatchUp waits for one more probe of each table, except the costly ones that no
// event has waited for.
func (s Set) CatchUp(ctx context.Context) error {
	at := now()
	for _, f := range s.held() {
		if f.wanted.Load() || !f.cadence.Costly {
			if err := f.catchUp(ctx, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// catchUp is await, but gives up on a file that stays open for writing: its writer
// may be waiting for this run to end.
func (f *Feed) catchUp(ctx context.Context, at event.Time) error {
	return f.hurryUntil(ctx, func(attempted event.Time, fault error) bool {
		if errors.Is(fault, source.ErrUnsettled) {
			return attempted >= at.Add(settlePatience)
		}
		_, outage := errors.AsType[*connector.OutageError](fault)
		return f.CurrentAsOf() >= at || attempted >= at && !outage
	})
}

// Stale returns the name of a table that is past its max_stale, or "".
func (s Set) Stale() string {
	for _, f := range s.held() {
		if limit := f.use.Spec.MaxStale; limit > 0 && f.lastLoad().Add(limit) < now() {
			return f.use.Spec.Name
		}
	}
	return ""
}

// Report adds each table's figures to a summary.
func (s Set) Report(summary *report.Summary) {
	for _, f := range s.held() {
		figures := report.Table{Name: f.use.Spec.Name}
		f.loader.report(&figures)
		summary.Tables = append(summary.Tables, figures)
	}
}

// Close lets go of every table. No view may be read afterwards.
func (s Set) Close() (err error) {
	for _, f := range s.held() {
		err = errors.Join(err, f.loader.close())
	}
	return err
}
