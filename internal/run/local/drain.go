package local

import (
	"context"
	"errors"
	"slices"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
)

// What has been taken from a pipe cannot be read again. So a run that reads one
// does not end where a stop finds it: it reads no further from any source, and
// goes on until all that it has taken has come out.

var errUndrained = errors.New("the run was stopped before all events that had been read from a pipe could be processed, and the rest are lost")

// notePipes comes once the inputs are open.
func (r *Runner) notePipes() {
	r.drains = slices.ContainsFunc(r.inputs, (*input).isPipe)
	for _, in := range r.inputs {
		in.drains = r.drains
		in.Bounded = in.Bounded && !in.isPipe() // a pipe has no end until it is closed
	}
}

func (in *input) isPipe() bool {
	_, ok := in.reader.(source.Draining)
	return ok
}

// readSource takes a stop for a pause in a run that drains, since an error would
// keep the other inputs' records from being merged.
func (in *input) readSource(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	if in.drains && !in.isPipe() && ctx.Err() != nil {
		return false, nil
	}
	got, err = in.readNext(ctx, chunk)
	if in.drains && errors.Is(err, context.Canceled) {
		return false, nil
	}
	return got, err
}

// checkDrained makes a failure of a stop that has cut short the work on piped records.
func checkDrained(err error, piped bool) error {
	if piped && errors.Is(err, context.Canceled) {
		return errUndrained
	}
	return err
}

// Abandon takes the error that keeps Run from being called, and returns the one to report.
func (r *Runner) Abandon(err error) error {
	if errors.Is(err, wait.ErrGaveUp) {
		return r.explainGivingUp(err)
	}
	return checkDrained(err, r.holdsPiped())
}

// holdsPiped reports whether records were taken from a pipe before the run began.
func (r *Runner) holdsPiped() bool {
	return slices.ContainsFunc(r.inputs, func(in *input) bool { return in.isPipe() && len(in.peeked) > 0 })
}
