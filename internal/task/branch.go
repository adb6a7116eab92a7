package task

import (
	"fmt"

	"example.com/garnish/internal/data/event"
)

// The steps of outputs follow those of the main chain, in the order of the outputs. An
// event meets only the links of its own branch, and changes branch when it is routed.

// Enter sets an event on its way through the steps of the output that it has been routed
// to, unless it has none, or the event has come to their end. It leaves other events be.
func (c *Chain) Enter(e *event.Event) {
	if !c.Branches || e.Fate != event.Routed {
		return
	}
	to := &c.Env.Pipeline.Outputs[e.Output]
	switch {
	case len(to.Steps) == 0, to.Name == e.Branch:
	case e.Output < c.Env.Output(e.Branch):
		e.Fail(fmt.Errorf("output %s has steps, so it must be listed after output %s, whose steps send events to it", to.Name, e.Branch))
	default:
		e.Fate = event.Active
		e.Branch = to.Name
	}
}

func (t *Task) enterAll(first *event.Event) {
	for e := first; t.Branches && e != nil; e = e.Next() {
		t.Enter(e)
	}
}

// meets reports whether a link is on an event's way.
func (t *Task) meets(link int, e *event.Event) bool {
	l := &t.Links[link]
	return l.Branch == e.Branch && (!e.Settled || !l.Corrected)
}

// routeToEnd takes an event that has passed all of the task's links. One that is
// still in a branch at the very end was sent by an earlier stage before an edit.
func (t *Task) routeToEnd(e *event.Event) {
	if e.Branch == "" || t.Relays {
		e.Route(t.DefaultOutput)
		return
	}
	e.Step = writingStep
	e.Fail(fmt.Errorf("the event was on its way through the steps of output %s, which have been moved or removed since", e.Branch))
}
