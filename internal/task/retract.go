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
	start, end int
}

var isTrue = []byte("true")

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
	case t.Env.Deleted == nil:
		return true
	}
	e.Change = event.Provisional
	start := len(j.Outputs[e.Output].Data)
	err := e.Set(t.Env.Deleted, isTrue)
	if err == nil {
		err = t.write(j, e.Output, e)
	}
	if err == nil { // an output that takes no deletions still gets the revision
		t.notices = append(t.notices, notice{e.Output, start, len(j.Outputs[e.Output].Data)})
	}
	return true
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
func (t *Task) dropNotice(j *Job, output int) {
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
	if out := &j.Outputs[output]; only != nil && only.end == len(out.Data) {
		out.Data = out.Data[:only.start]
		out.Events--
		only.end = -1
	}
}
