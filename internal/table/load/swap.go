package load

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// This file moves editions from the stage into their table.

var errLostBlock = errors.New("the rows that were set aside for it cannot be read")

// refusedError is why an edition does not replace the table. The next one may.
type refusedError struct{ error }

func (r *republished) serveAll(ctx context.Context, ready []progressOf) error {
	for _, p := range ready {
		if err := r.log.sync(); err != nil {
			return err
		}
		if err := r.serve(ctx, p.number); err != nil {
			return err
		}
	}
	return nil
}

// serve gives the table an edition's staged rows, and takes it and those before it off the stage.
func (r *republished) serve(ctx context.Context, number int64) error {
	next, stage := r.log.saved, r.log.stage
	next.Editions = next.Editions.clone()
	state := &next.Editions
	index := state.indexOf(number)
	e := &state.List[index]
	stage.w = r.log.table.Update()
	defer stage.w.Abort()
	var err error
	if e.Served {
		err = r.addLateRows(e)
	} else {
		err = r.swap(ctx, state, index)
	}
	if err != nil {
		err = fmt.Errorf("snapshot %q: %w", e.ID, err)
	}
	if _, refused := errors.AsType[*refusedError](err); refused {
		r.refuse(e, err)
		return nil
	}
	if err != nil {
		return err
	}
	if err := r.table.Sync(); err != nil {
		return err
	}
	e.Served = true
	stage.dropBlocks(e)
	stage.pass(state, 0, index)
	r.forgetRefusals(state)
	return r.log.commit(stage.w, next)
}

// refuse leaves an edition on the stage, since the rest of its rows may yet come.
func (r *republished) refuse(e *edition, err error) {
	r.forgetRefusals(&r.log.saved.Editions)
	r.tried[string(e.ID)] = e.Records
	r.refusal.Store(&err)
	r.refused.Add(1)
	r.compilation.refused(err)
	r.Log.Error(fmt.Sprintf("%v; table %s keeps its last good rows", err, r.Use.Spec.Name))
}

func (r *republished) forgetRefusals(state *editions) {
	for id := range r.tried {
		if index := state.indexOfID([]byte(id)); index < 0 || state.List[index].Served {
			delete(r.tried, id)
		}
	}
}

// swap replaces the table by the edition at an index.
func (r *republished) swap(ctx context.Context, state *editions, index int) error {
	settings, e := r.Use.Spec, &state.List[index]
	next := checkpoint{Format: checkpointFormat, Loaded: true, Edition: r.describe(state, index)}
	options := table.ReplaceOptions{MaxShrink: *settings.MaxShrink}
	if r.isStamped() {
		options.Stamp = next.Edition.Since
	}
	if !r.compilation.current() {
		options.MaxShrink = 1 // there are no good rows to fall back on
	}
	var vetted []table.Compiled
	var unfit error
	options.Vet = func(rows iter.Seq2[table.Row, error]) error {
		vetted, unfit = r.compilation.compile(rows)
		return unfit
	}
	turn, err := r.awaitTurn(ctx, r.log.table.Stats().Bytes)
	if err != nil {
		return err
	}
	defer turn.end()
	writer := r.table.Replace(options)
	defer writer.Abort()
	writer.Expect(r.table.Stats().Rows)
	if err := r.log.stage.eachBlock(e, writer.Put); err != nil {
		return err
	}
	summary, err := writer.Commit(next.encode())
	if _, shrunk := errors.AsType[*table.ShrinkError](err); shrunk || unfit != nil && r.saved.Loaded {
		return &refusedError{err}
	}
	if err != nil {
		return err
	}
	r.announceSwap(e, summary)
	r.saved = next
	r.servedAt.Store(int64(next.Edition.At))
	r.refusal.Store(nil)
	return r.compilation.commit(vetted)
}

// isStamped reports whether the differences between editions become versions.
func (r *republished) isStamped() bool { return r.Use.Spec.Versioned && !hasOwnTimes(r.Use.Spec) }

func (r *republished) describe(state *editions, index int) servedEdition {
	e, settle, now := &state.List[index], r.Use.Spec.Snapshot.Settle, r.clock()
	served := servedEdition{ID: e.ID, At: min(e.Heard.Add(settle), now), Since: min(state.completedAt(index, settle), now)}
	if e.Ended {
		served.At = e.Heard
	}
	if !r.saved.Loaded {
		served.Since = event.MinTime
	} else if served.Since == event.NoTime {
		served.Since = served.At
	}
	return served
}

func (r *republished) announceSwap(e *edition, summary table.Summary) {
	settings := r.Use.Spec
	if settings.Snapshot.EndsWhen != "" && !e.Ended {
		r.Warner.Warnf("unended "+settings.Name, "snapshot %q of table %s is taken to be complete, though ends_when held for none of its records", e.ID, settings.Name)
	}
	if r.log.serving {
		r.reloads.Add(1)
		r.Log.Info(fmt.Sprintf("table %s has snapshot %q: %d rows, %d new or changed, %d removed", settings.Name, e.ID, summary.Rows, summary.Changed, summary.Removed))
	}
}

// addLateRows gives the table the rows of its edition that came after that was taken to be
// complete. A run that started now would have them too.
func (r *republished) addLateRows(e *edition) error {
	writer := r.table.Update()
	defer writer.Abort()
	err := r.log.stage.eachBlock(e, func(rows []table.Row) error {
		for i := 0; r.isStamped() && i < len(rows); i++ {
			rows[i].Time = r.saved.Edition.Since
		}
		return writer.Put(rows)
	})
	if err == nil {
		_, err = writer.Commit(r.saved.encode())
	}
	return err
}
