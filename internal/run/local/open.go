package local

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/event"
)

// This file decides what becomes of the data that an output's file holds already.
// A finite run replaces it, but only by succeeding. A live run cuts off nothing
// except what it will write again.

// OccupiedError refuses a first run that would add events to a file which may
// have them already.
type OccupiedError struct{ Output, Path string }

func (e *OccupiedError) Error() string {
	return fmt.Sprintf("%s holds data that this pipeline's state does not know, and the inputs would be read from their start; "+
		"to go on from an earlier run give its --state (or its name, if the pipeline's file was renamed), "+
		"and to start again move the file away, or empty it with --reset %s", e.Path, e.Output)
}

// checkOccupied comes before anything is committed, after which a run is no
// longer known to be the first.
func (r *Runner) checkOccupied() error {
	first := r.Durable && len(r.saved.Sources) == 0
	if !first || !slices.ContainsFunc(r.inputs, (*input).hasPast) {
		return nil
	}
	for i, o := range r.outputs {
		if !r.Appends(i) || !o.File.HoldsData() {
			continue
		}
		if err := o.File.CheckWritable(); err != nil {
			return err
		}
		return &OccupiedError{Output: o.Name, Path: o.File.Path}
	}
	return nil
}

// hasPast reports whether a first run reads events that an earlier one may have read.
func (in *input) hasPast() bool {
	if in.Topics != nil {
		return in.Topics.Start != event.MaxTime
	}
	return in.isRepeatable()
}

func (in *input) isRepeatable() bool { return !in.Unrepeatable && !in.isPipe() }

// Appends reports whether an output is a file that the state does not know, and
// that is written after what it holds.
func (r *Runner) Appends(output int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.appends(r.outputs[output])
}

func (r *Runner) appends(o *output) bool {
	_, known := r.savedAs(o)
	isFile := !o.needsCommits() && o.Stream == nil
	return r.Live && isFile && !known && !r.saved.Restored && !slices.Contains(r.Reset, o.Name)
}

func (r *Runner) savedAs(o *output) (saved savedOutput, known bool) {
	saved, known = r.saved.Outputs[o.Name]
	if !known || saved.Identity != o.Identity {
		return savedOutput{}, false
	}
	return saved, true
}

func (r *Runner) openOutput(o *output) (err error) {
	saved, known := r.savedAs(o)
	switch {
	case o.file != nil, o.needsCommits():
		return nil
	case o.Stream != nil:
		o.file = file.Stream(o.Stream, o.File.Array)
	case r.saved.Restored:
		err = r.adoptOutput(o, saved.Mark)
	case known:
		err = r.resumeOutput(o, saved)
	case r.appends(o):
		o.file, err = o.File.Append()
	case r.Live, r.Durable && !o.File.HoldsData(): // it was reset, or a run died before its first commit
		o.file, err = o.File.Create()
	default:
		o.file, err = o.File.Replace()
	}
	r.dirty = true
	return err
}

func (r *Runner) resumeOutput(o *output, saved savedOutput) (err error) {
	var aside string
	o.file, aside, err = o.File.Resume(saved.Mark, r.surplusOf(saved))
	if err != nil {
		return fmt.Errorf("%w (--reset %s starts this output afresh)", err, o.Name)
	}
	if aside != "" {
		r.Log.Warn(fmt.Sprintf("%s held more than the state accounts for, and that has been moved to %s", o.File.Path, aside))
	}
	return nil
}

// surplusOf judges what a file has beyond its last commit. Events from a pipe do
// not come again. They can stay unless something else does, which would double it.
func (r *Runner) surplusOf(saved savedOutput) file.Surplus {
	pipes := 0
	for _, in := range r.inputs {
		if !in.isRepeatable() {
			pipes++
		}
	}
	canKeep := pipes == len(r.inputs) && (saved.Closed || !r.Stateful)
	switch {
	case canKeep:
		return file.Keep
	case pipes > 0, saved.Closed:
		return file.SetAside
	}
	return file.Discard
}

// publishOutputs puts the files of a run that has succeeded in the place of the
// last run's. All have been written by now, so that none is replaced in vain.
func (r *Runner) publishOutputs() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.outputs {
		if o.file == nil || o.file.Partial() == "" {
			continue
		}
		if err := o.file.Publish(); err != nil {
			return r.driver.Fail(err)
		}
		r.dirty = true
	}
	return r.commitLocked()
}

func (r *Runner) closeOutput(o *output) error {
	if o.file == nil {
		return nil
	}
	if partial := o.file.Partial(); partial != "" {
		r.Log.Warn(fmt.Sprintf("the run did not finish, so %s is as it was; what has been written is in %s", o.File.Path, partial))
	}
	return o.file.Close()
}
