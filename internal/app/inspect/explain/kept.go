package explain

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/correct"
)

func (t *tracer) noteID(keeper *correct.Step, e *event.Event) {
	id, parts := keeper.Identify(nil, e)
	if parts > 0 {
		t.keptID = append([]byte{}, id...)
		t.step.Key = new(showKey(id, parts))
	}
}

// KeptID returns the id under which the event's input would keep it for corrections, or nil.
func (x *Explanation) KeptID() []byte { return x.keptID }

// NoteKept adds what the state has for that id, as the step that keeps events describes it, or else why that is not known.
func (x *Explanation) NoteKept(described []byte, failure error) {
	step := &x.Steps[slices.IndexFunc(x.Steps, func(s Step) bool { return s.Kind == config.KeeperKind })]
	var all []correct.Kept
	if failure == nil && described != nil {
		failure = json.Unmarshal(described, &all)
	}
	own := slices.IndexFunc(all, func(kept correct.Kept) bool { return kept.Input == x.Input })
	switch {
	case failure != nil:
		step.Notes = append(step.Notes, fmt.Sprintf("what is kept for this id is not shown: %v", failure))
	case own < 0:
		step.Notes = append(step.Notes, "no event is kept for this id")
	default:
		step.Stored = &all[own]
		step.Notes = append(step.Notes, keptLines(step.Stored)...)
	}
}

func keptLines(kept *correct.Kept) []string {
	lines := []string{"an event is kept for this id until it is deleted"}
	if kept.Until != "" {
		lines[0] = "an event is kept for this id until " + kept.Until
	}
	why := kept.Revised
	switch {
	case kept.WaitsFor != "":
		return append(lines, "it waits for table "+kept.WaitsFor)
	case why == nil:
		return append(lines, "it has not been revised")
	}
	cause := fmt.Sprintf("table %s changed", why.Table)
	if why.Key != nil {
		cause = fmt.Sprintf("the row of table %s for %q %s", why.Table, *why.Key, why.Row)
	}
	lines = append(lines, fmt.Sprintf("revision %d was made at %s, because %s", kept.Revision, why.At, cause))
	for _, change := range why.Changes {
		lines = append(lines, "  "+change.String())
	}
	return lines
}
