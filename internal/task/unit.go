package task

import "errors"

// defaultMaxUnits lets the runner commit, or stop, during a flood that has no output.
const defaultMaxUnits = 1 << 16

// errPause unwinds to Advance when the runner has to make room.
var errPause = errors.New("pause")

// unit is a piece of work that takes effect whole or not at all: one record, or
// one call of an instance's Advance, with all the events that come of it.
//
// A task pauses only between units, so a commit never holds part of one.
type unit struct {
	ofRecord     bool
	usedState    bool
	irreversible bool // some of its changes to state can no longer be rolled back
}

// beginUnit marks the point that the outputs and the store go back to if the unit
// fails. It returns errPause if the runner must have a turn first.
func (t *Task) beginUnit(j *Job) error {
	if err := t.store.Err(); err != nil {
		return err
	}
	t.units++
	if t.units%unitsPerTurn == 0 {
		t.store.Yield()
	}
	outputBytes := j.saveOutputs()
	if outputBytes >= maxOutputBytes || t.store.Full() || t.units > t.maxUnits {
		return errPause
	}
	t.store.Begin()
	t.unit = unit{}
	t.notices = t.notices[:0]
	return nil
}

// keepChanges keeps the unit's changes to state so far, whatever becomes of its next
// event. That matters only with on_error: otherwise a failure undoes the whole unit.
func (t *Task) keepChanges() {
	if t.ErrorOutput >= 0 {
		t.store.Begin()
		t.unit.irreversible = t.unit.usedState
	}
}

// abandonUnit undoes the unit that has stopped the run. Where only a return to
// the last commit can do that, it closes the store so that no other follows.
func (t *Task) abandonUnit(j *Job) error {
	j.restoreOutputs()
	t.store.Rollback()
	if t.unit.irreversible {
		t.store.Close()
	}
	return j.err
}
