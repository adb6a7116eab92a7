package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/report"
	"example.com/garnish/internal/step"
)

// Set is the feeds of a pipeline, in the order of its tables.
type Set []*Feed

// TableError says which table could not be loaded.
type TableError struct {
	Table string
	Err   error
}

func (e *TableError) Error() string { return fmt.Sprintf("%v (loading table %s)", e.Err, e.Table) }
func (e *TableError) Unwrap() error { return e.Err }

// Load loads all tables at once, and returns when each is current as of the call.
func (s Set) Load(ctx context.Context) error {
	return s.each(ctx, (*Feed).load)
}

// Follow keeps the tables current until ctx ends, and calls changed whenever one
// has a new view.
func (s Set) Follow(ctx context.Context, changed func()) error {
	return s.each(ctx, func(f *Feed, ctx context.Context) error { return f.follow(ctx, changed) })
}

func (s Set) each(ctx context.Context, do func(*Feed, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range s {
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
func (s Set) Pin(tables *step.Tables) {
	for i, f := range s {
		tables.CurrentAsOf[i] = f.CurrentAsOf() // first, so that the view is at least that new
		tables.Views[i] = f.keeper.view()
	}
}

// courtesy is how long events wait for a log that they do not have to wait for.
const courtesy = 20 * time.Millisecond

// AwaitLogs keeps events that were written by wall time at from overtaking rows
// that were written before them. It waits for a log that is joined as of event
// time however long that takes, and for any other log only briefly.
func (s Set) AwaitLogs(ctx context.Context, at event.Time) error {
	brief, cancel := context.WithTimeout(ctx, courtesy)
	defer cancel()
	for _, f := range s {
		switch {
		case !f.isLog:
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

// CatchUp waits for one more probe of each table, except the costly ones that no
// event has waited for.
func (s Set) CatchUp(ctx context.Context) error {
	at := now()
	for _, f := range s {
		if f.wanted.Load() || !f.cadence.Costly {
			if err := f.await(ctx, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stale returns the name of a table that is past its max_stale, or "".
func (s Set) Stale() string {
	for _, f := range s {
		if limit := f.use.Spec.MaxStale; limit > 0 && event.Time(f.lastGood.Load()).Add(limit) < now() {
			return f.use.Spec.Name
		}
	}
	return ""
}

// Report adds each table's figures to a summary.
func (s Set) Report(summary *report.Summary) {
	for _, f := range s {
		figures := report.Table{Name: f.use.Spec.Name}
		f.keeper.report(&figures)
		summary.Tables = append(summary.Tables, figures)
	}
}

// Close lets go of every table. No view may be read afterwards.
func (s Set) Close() (err error) {
	for _, f := range s {
		err = errors.Join(err, f.keeper.close())
	}
	return err
}
