package task

import (
	"errors"

	"example.com/garnish/internal/data/event"
)

// A retraction that reaches an output shows that the output has the old result. The
// revision may not follow it there, as when a filter drops it. So the retraction is
// written as a notice with _deleted, which is taken out again if the revision does follow.

// notice is where an output has such a deletion.
type notice struct {
	output     int
	row        uint64
	start, end int
}

// BoundField is a hidden field of a retraction and of its revision, if only a failure or a filter can keep
// that from the same row of the same output. It names the output. The two may go to different tasks,
// where a notice could be written after the revision, and delete it. So such a retraction leaves none.
const BoundField = "_bound"

var (
	isTrue    = []byte("true")
	boundPath = event.ParsePath(BoundField)
)

// retract deals with a retraction that leaves the task. It reports whether that is all.
func (t *Task) retract(j *Job, e *event.Event) (done bool) {
	switch {
	case e.Fate == event.Failed: // as the result did, which was told at the time
		_, fatal := errors.AsType[*event.FatalError](e.Err)
		return !fatal
	case e.Fate != event.Routed:
		return true
	case t.Relays && e.Output == t.DefaultOutput:
		return false
	case t.Env.Deleted == nil, t.boundOutput(e) >= 0:
		return true
	}
	start := len(j.Outputs[e.Output].Data)
	if t.writeNotice(j, e) == nil { // an output that takes no deletions still gets the revision
		t.notices = append(t.notices, notice{e.Output, t.rowOf(e), start, len(j.Outputs[e.Output].Data)})
	}
	return true
}

func (t *Task) writeNotice(j *Job, e *event.Event) error {
	e.Change = event.Provisional
	if err := e.Set(t.Env.Deleted, isTrue); err != nil {
		return err
	}
	return t.write(j, e.Output, e)
}

// boundOutput returns the output that BoundField names, or -1.
func (t *Task) boundOutput(e *event.Event) int {
	name := boundPath.In(e.Hidden)
	if name == nil || t.Env.Deleted == nil {
		return -1
	}
	return t.Env.Output(string(event.Text(name)))
}

// isFilteredOut is only right for an event with hidden fields, which any that is bound has.
func (t *Task) isFilteredOut(e *event.Event) bool {
	return e.Fate == event.Dropped && len(e.Hidden) > 0 && e.Step >= 0 && e.Step < len(t.Links) && t.Links[e.Step].Filters
}

// deleteBoundRow writes, for a revision that has failed or been filtered out, the notice that its retraction left out.
func (t *Task) deleteBoundRow(j *Job, revision *event.Event) {
	output := t.boundOutput(revision)
	if output < 0 {
		return
	}
	e := event.NewBatch(t.Env.Layout).Add()
	if j.restorer.Restore(e, revision.AppendStored(nil)) == nil {
		e.Route(output)
		_ = t.writeNotice(j, e) // as for a retraction, the output may take no deletions
	}
}

// carryReplacement is carry for the event that follows some retractions, whose notices start at first.
func (t *Task) carryReplacement(j *Job, e *event.Event, link, first int) {
	outer := t.replaced
	t.replaced = t.notices[first:]
	t.carry(j, e, link)
	t.replaced = outer
	t.notices = t.notices[:first]
}

// dropNotice takes out the deletion of the one result that an event is about to replace.
// One under another key is not replaced.
func (t *Task) dropNotice(j *Job, e *event.Event) {
	output := e.Output
	var only *notice
	for i := range t.replaced {
		if t.replaced[i].output != output {
			continue
		}
		if only != nil {
			return
		}
		only = &t.replaced[i]
	}
	if out := &j.Outputs[output]; only != nil && only.end == len(out.Data) && only.row == t.rowOf(e) {
		out.Data = out.Data[:only.start]
		out.Events--
		only.end = -1
	}
}

func (t *Task) rowOf(e *event.Event) uint64 {
	if t.RowOf == nil {
		return 0
	}
	return t.RowOf(e)
}
