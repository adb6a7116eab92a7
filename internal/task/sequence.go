package task

import "example.com/garnish/internal/data/event"

// This file keeps events from overtaking those that an operator.Sequencer holds.

func (t *Task) keepsOrderAt(link int) bool {
	return t.sequencers != nil && t.byLink[link] != nil && t.byLink[link].sequencer != nil
}

func holdSkipped(e *event.Event) {
	e.Fate = event.Held
	e.Note = nil
}

func (t *Task) holdAllSkipped(link int, first *event.Event) {
	for e := first; e != nil; e = e.Next() {
		if e.Fate == event.Active && t.meets(link, e) {
			holdSkipped(e)
		}
	}
}

// keepInLine offers a routed event to each sequencer that it has not been through.
func (t *Task) keepInLine(e *event.Event) {
	for _, s := range t.sequencers {
		if e.Fate == event.Routed && e.Step < s.link && t.meets(s.link, e) {
			s.sequencer.Pass(e)
		}
	}
}
