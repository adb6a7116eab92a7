package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

const stageFolder = "stage"

// republished is a table whose topic gets all of its rows again and again. A log reads
// them onto a stage, and each edition that is complete replaces the table as a reload does.
//
// An edition is complete once something has ended it, and every partition has then been
// read to its end. The stage is durable before the table takes rows from it, and the table
// before the stage lets them go. So a crash can only repeat the last swap.
type republished struct {
	*stored
	log *logTable

	// tried has, by ID, how many records each edition had when it was refused.
	tried map[string]int64

	refusal  atomic.Pointer[error] // of the last edition, or nil
	servedAt atomic.Int64          // the event.Time from which max_stale counts
	dueAt    atomic.Int64          // that at which an edition is next complete
}

// servedEdition is the edition that a table holds. It is part of the stored format.
type servedEdition struct {
	ID []byte `json:"id"`
	// At is the wall time at which it was complete, and Since the time of its versions.
	At    event.Time `json:"at"`
	Since event.Time `json:"since"`
}

var errLostRows = errors.New("the rows of its last snapshot are gone")

func newRepublished(cfg Config, rejecter Rejecter) (*Feed, error) {
	served, err := openStored(cfg)
	if err != nil {
		return nil, err
	}
	log, err := openStage(served, rejecter)
	if err != nil {
		return nil, errors.Join(err, served.table.Close())
	}
	r := &republished{stored: served, log: log, tried: map[string]int64{}}
	r.servedAt.Store(int64(cmp.Or(served.saved.Edition.At, cfg.clock())))
	r.plan()
	f := newFeed(cfg.Use, r, cfg.Cadence, cfg.Log)
	f.isLog = true
	return f, nil
}

// openStage returns the log that fills a table's stage. The stage is dropped whenever
// the table is, since the same settings identify both.
func openStage(served *stored, rejecter Rejecter) (*logTable, error) {
	settings, storage := served.Use.Spec, served.Storage
	storage.Name, storage.Clock = settings.Name, nil
	storage.Definition += fmt.Sprintf(" %q %d %t", settings.Key, served.Use.Normalize, settings.Versioned)
	if storage.Dir != "" {
		storage.Dir = filepath.Join(storage.Dir, stageFolder)
	}
	t, err := table.Open(storage)
	if err != nil {
		return nil, err
	}
	s := &stored{Config: served.Config, table: t, rows: served.rows, compilation: served.compilation}
	if err := s.readCheckpoint(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	l := &logTable{stored: s, rejecter: rejecter, stage: &stage{Config: served.Config}}
	l.outdated = l.resume()
	if list := s.saved.Editions.List; len(list) > 0 && list[0].Served && !served.saved.Loaded {
		l.outdated = errLostRows
	}
	return l, nil
}

// isFollowed is false in a sandbox, where nothing is written while the table is read.
func (r *republished) isFollowed() bool { return r.Cadence.Every > 0 }

func (r *republished) refresh(ctx context.Context) error {
	starting := !r.log.serving
	for announced := false; ; announced = true {
		if err := r.advance(ctx); err != nil {
			return err
		}
		if starting && r.log.saved.Editions.Count == 0 && r.rows.editions.unnamed.Load() {
			return &config.SettingError{Setting: "snapshot.by", Err: fmt.Errorf("no row of topic %s has text or a number in %s", r.Use.Spec.Topic, r.rows.editions.by)}
		}
		lacksFirst := !r.saved.Loaded && event.Time(r.dueAt.Load()) != event.MaxTime
		if !starting || !lacksFirst || !r.isFollowed() {
			return r.log.settle()
		}
		if !announced {
			r.Log.Info(fmt.Sprintf("table %s waits for the end of its first snapshot", r.Use.Spec.Name))
		}
		if !wait.For(ctx, moment) {
			return ctx.Err()
		}
	}
}

// advance reads the topic to its end, and serves what was complete by the time of the call.
func (r *republished) advance(ctx context.Context) error {
	defer r.plan()
	asOf := r.clock()
	if err := r.log.catchUp(ctx); err != nil {
		return err
	}
	ready, err := r.confirm(ctx, asOf)
	if err != nil {
		return err
	}
	return r.serveAll(ctx, ready)
}

// progressOf names an edition, and says how much of it has been read.
type progressOf struct{ number, records int64 }

// ready lists the editions that are complete at a time, and have something new for the table.
func (r *republished) ready(at event.Time) (ready []progressOf) {
	state := &r.log.saved.Editions
	// A topic that is read afresh has editions from before the one that is served.
	for i := max(r.indexOfServed(), 0); i < len(state.List); i++ {
		if e := &state.List[i]; r.hasNews(e) && state.completeAt(i, r.Use.Spec.Snapshot.Settle) <= at {
			ready = append(ready, progressOf{e.Number, e.Records})
		}
	}
	return ready
}

func (r *republished) indexOfServed() int {
	if !r.saved.Loaded {
		return -1
	}
	return r.log.saved.Editions.indexOfID(r.saved.Edition.ID)
}

func (r *republished) hasNews(e *edition) bool {
	if records, refused := r.tried[string(e.ID)]; refused {
		return e.Records != records
	}
	return !e.Served || e.Blocks > e.Dropped
}

// confirm returns the editions that may be served. What ended one may have been read before its
// rows in other partitions, and brokers take a producer's batches side by side. So the topic is
// read to its end again, a moment later, until that adds nothing or has been done often enough.
func (r *republished) confirm(ctx context.Context, asOf event.Time) ([]progressOf, error) {
	const maxRounds = 20
	ready := r.ready(asOf)
	for round := 1; r.isFollowed() && slices.ContainsFunc(ready, r.isUnserved); round++ {
		if !wait.For(ctx, moment) {
			return nil, ctx.Err()
		}
		if err := r.log.catchUp(ctx); err != nil {
			return nil, err
		}
		before := ready
		ready = r.ready(asOf)
		if slices.Equal(ready, before) {
			break
		}
		if round == maxRounds {
			return slices.DeleteFunc(ready, func(p progressOf) bool {
				return !slices.ContainsFunc(before, func(old progressOf) bool { return old.number == p.number })
			}), nil
		}
	}
	return ready, nil
}

func (r *republished) isUnserved(p progressOf) bool {
	state := &r.log.saved.Editions
	return !state.List[state.indexOf(p.number)].Served
}

// plan notes when the clock will next make an edition complete.
func (r *republished) plan() {
	state, due := &r.log.saved.Editions, event.MaxTime
	for i := max(r.indexOfServed(), 0); i < len(state.List); i++ {
		if r.hasNews(&state.List[i]) {
			due = min(due, state.completeAt(i, r.Use.Spec.Snapshot.Settle))
		}
	}
	r.dueAt.Store(int64(due))
}

func (r *republished) listen(ctx, quiet context.Context) error {
	defer r.plan()
	return r.log.listen(ctx, quiet)
}

func (r *republished) due() event.Time { return min(r.stored.due(), event.Time(r.dueAt.Load())) }

func (r *republished) tick() error {
	if !r.isFollowed() && event.Time(r.dueAt.Load()) <= r.clock() {
		if err := r.refresh(context.Background()); err != nil {
			return err
		}
	}
	return r.stored.tick()
}

func (r *republished) report(figures *report.Table) {
	r.stored.report(figures)
	figures.Bytes += r.log.table.Stats().Bytes
	figures.Skipped = r.log.skipped.Load()
}

func (r *republished) reportProgress(health *report.TableHealth) {
	r.log.reportProgress(health)
	if refusal := r.refusal.Load(); refusal != nil {
		health.Fault = (*refusal).Error()
	}
}

func (r *republished) close() error { return errors.Join(r.log.close(), r.table.Close()) }
