package local

import (
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// A run may be long in coming to its first commit: tables load, and it may wait for an event to
// settle its columns. An input that starts at "latest" must keep that point meanwhile, or the
// next run would take a later one. And a source that keeps its records must hear that it need not.

// keepStarts commits where the inputs stand before their first events, if that is news.
func (r *Runner) keepStarts() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.Durable || len(r.Reset) > 0 { // a reset is committed only together with what it empties
		return nil
	}
	isFirst := !HasCheckpoint(r.Store)
	isLatest := func(s *subscription) bool { return s.Topics.Start == event.MaxTime }
	moved := isFirst && slices.ContainsFunc(r.subscriptions, isLatest)
	for _, in := range r.inputs {
		if start, ok := in.announcedStart(); ok && start != in.committed {
			in.committed = start
			r.saved.Inputs[in.key()] = start
			moved = true
		}
	}
	if !moved {
		return nil
	}
	r.saved.Unstarted = r.saved.Unstarted || isFirst
	r.dirty = true
	return r.commitLocked()
}

// announcedStart returns the last position that a source has given, if no event has come with it.
func (in *input) announcedStart() (start source.Position, ok bool) {
	if in.Topics != nil || in.Unrepeatable || len(in.peeked) == 0 || in.hasPeekedEvents() {
		return start, false
	}
	last := in.peeked[len(in.peeked)-1]
	if len(last.Records) == 0 {
		return start, false
	}
	return last.After(len(last.Records) - 1), true
}
