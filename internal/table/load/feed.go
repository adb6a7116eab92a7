// Package load keeps tables up to date with their sources: it loads them before
// the first event, and then follows or reloads them beside the events.
//
// At wall time w a feed asks its source where it ends. Once it has applied all
// up to there, the table is current as of w. Readiness, deadlines, delay and
// max_stale all rest on that one notion.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// loader is one kind of table.
type loader interface {
	// refresh applies all that the source holds now. After an error the table
	// is still whole.
	refresh(ctx context.Context) error
	view() table.View
	// shape covers the first rows of the table, up to a limit.
	shape(limit int64) (*shape.Shape, error)
	// hasColumn is false only if it is certain that no row has the column.
	hasColumn(path string) (bool, error)
	report(figures *report.Table)
	close() error
}

// Cadence says how often a source is probed.
type Cadence struct {
	Every time.Duration
	// Soonest is the least pause between probes that waiting events bring forward.
	Soonest time.Duration
	// Costly sources also rest many times as long as the last probe took.
	Costly bool
	// Pushed sources deliver rows between probes, which only prove that none is missing.
	Pushed bool
}

// Feed is one table and the work of keeping it current.
type Feed struct {
	use     *catalog.TableUse
	loader  loader
	cadence Cadence
	isLog   bool
	isPipe  bool
	log     *slog.Logger

	currentAsOf atomic.Int64
	lastGood    atomic.Int64 // when the last good probe ended, however long it took
	hurry       chan struct{}
	wanted      atomic.Bool // Hurry has been called

	mu        sync.Mutex
	attempted event.Time    // when the last finished probe began, good or bad
	fault     error         // what came of it
	probed    chan struct{} // closed and replaced after each probe
}

func newFeed(use *catalog.TableUse, k loader, cadence Cadence, log *slog.Logger) *Feed {
	if stale := use.Spec.MaxStale; stale > 0 {
		cadence.Every = min(cadence.Every, stale/2)
	}
	f := &Feed{use: use, loader: k, cadence: cadence, log: log, hurry: make(chan struct{}, 1), probed: make(chan struct{})}
	f.currentAsOf.Store(int64(event.MinTime))
	return f
}

func now() event.Time { return event.TimeOf(time.Now()) }

// CurrentAsOf returns a wall time at which the source held nothing that the
// table lacks.
func (f *Feed) CurrentAsOf() event.Time { return event.Time(f.currentAsOf.Load()) }

// lastLoad returns the time from which max_stale counts.
func (f *Feed) lastLoad() event.Time {
	probed := event.Time(f.lastGood.Load())
	if topic, ok := f.loader.(*republished); ok {
		return min(probed, event.Time(topic.servedAt.Load()))
	}
	return probed
}

// Shape covers the table's first rows, up to a limit.
func (f *Feed) Shape(limit int64) (*shape.Shape, error) { return f.loader.shape(limit) }

// HasColumn is false only if there are rows, and none of them has the column.
func (f *Feed) HasColumn(path string) (bool, error) { return f.loader.hasColumn(path) }

// Intake returns what reads the table's records, or nil if it is not loaded from any.
func (f *Feed) Intake() *intake.Intake {
	if loaded, ok := f.loader.(interface{ records() *intake.Intake }); ok {
		return loaded.records()
	}
	return nil
}

func (f *Feed) probe(ctx context.Context) error {
	began := now()
	err := f.loader.refresh(ctx)
	err = cmp.Or(err, f.tick())
	if err == nil {
		f.currentAsOf.Store(int64(began))
		f.lastGood.Store(int64(now()))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attempted, f.fault = began, err
	close(f.probed)
	f.probed = make(chan struct{})
	return err
}

// load returns once the table is current as of the call, however long its
// source is down if the policy is to wait.
func (f *Feed) load(ctx context.Context, policy wait.Policy) error {
	err := policy.Do(ctx, f.log, "table "+f.use.Spec.Name, func() error {
		began := time.Now()
		err := f.probe(ctx)
		for errors.Is(err, source.ErrUnsettled) {
			if time.Since(began) > settlePatience || !wait.For(ctx, f.cadence.Soonest) {
				return &connector.OutageError{Err: errNeverSettles}
			}
			err = f.probe(ctx)
		}
		return err
	})
	if _, shrunk := errors.AsType[*shrinkError](err); shrunk {
		f.complain(err) // the rows kept from the last run stand, as they would have without a restart
		return nil
	}
	return err
}

const (
	restFactor       = 20
	retryPause       = 2 * time.Second
	pushedRetryPause = 250 * time.Millisecond
	complaintPeriod  = time.Minute
	settlePatience   = 3 * time.Second // how long a file may be in flux without a word to the user
)

var errNeverSettles = errors.New("its file is still being written, or is open for writing (if it is a log that grows, set follow: true)")

// follow probes until ctx ends. It returns early only if the table can never be
// current again.
func (f *Feed) follow(ctx context.Context, changed func()) error {
	var (
		took       time.Duration
		last       error
		complained time.Time
		settled    = time.Now()
	)
	for {
		if live, err := f.pause(ctx, took, last != nil, changed); !live || err != nil {
			return err
		}
		began := time.Now()
		before := f.loader.view()
		err := f.probe(ctx)
		took = time.Since(began)
		if f.loader.view() != before {
			changed()
		}
		if !errors.Is(err, source.ErrUnsettled) {
			settled = time.Now()
		} else if time.Since(settled) > settlePatience {
			err = errNeverSettles
		}
		_, outage := errors.AsType[*connector.OutageError](err)
		switch {
		case ctx.Err() != nil, errors.Is(err, source.ErrUnsettled):
			continue
		case err == nil && last != nil:
			f.log.Info(fmt.Sprintf("table %s is up to date again", f.use.Spec.Name))
		case err == nil:
		case f.isLog && !outage:
			return err
		case last == nil || err.Error() != last.Error() || time.Since(complained) > complaintPeriod:
			f.complain(err)
			complained = time.Now()
		}
		last = err
	}
}

func (f *Feed) complain(err error) {
	f.log.Error(fmt.Sprintf("%v; table %s keeps its last good rows", err, f.use.Spec.Name))
}

// rest waits until the next probe is due, and reports whether ctx is still live.
func (f *Feed) rest(ctx context.Context, took time.Duration, failing bool) bool {
	soonest, every := f.cadence.Soonest, f.cadence.Every
	if failing {
		every = min(every, retryPause)
		if f.cadence.Pushed {
			soonest = max(soonest, pushedRetryPause)
		}
	}
	if f.cadence.Costly {
		soonest = max(soonest, restFactor*took)
		if failing {
			every = min(f.cadence.Every, max(every, soonest))
		}
	}
	soonest = min(soonest, every)
	every = max(soonest, f.restUntilDue(every))
	return wait.For(ctx, soonest) && wait.OrWake(ctx, every-soonest, f.hurry)
}

// Hurry says that events are waiting, which brings the next probe forward as far
// as the cadence allows.
func (f *Feed) Hurry() {
	f.wanted.Store(true)
	select {
	case f.hurry <- struct{}{}:
	default:
	}
}

// await returns once the table is current as of at, or a probe since then has
// found content that it had to refuse, or ctx has ended.
func (f *Feed) await(ctx context.Context, at event.Time) error {
	return f.hurryUntil(ctx, func(attempted event.Time, fault error) bool {
		_, outage := errors.AsType[*connector.OutageError](fault)
		return f.CurrentAsOf() >= at || attempted >= at && !outage && !errors.Is(fault, source.ErrUnsettled)
	})
}

// hurryUntil brings probes forward until done accepts the latest, or ctx has ended.
func (f *Feed) hurryUntil(ctx context.Context, done func(attempted event.Time, fault error) bool) error {
	for {
		f.mu.Lock()
		attempted, fault, probed := f.attempted, f.fault, f.probed
		f.mu.Unlock()
		if done(attempted, fault) {
			return nil
		}
		f.Hurry()
		select {
		case <-probed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
