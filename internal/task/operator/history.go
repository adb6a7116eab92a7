package operator

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
)

// HistoryReader is a Step that reads fewer names of its history's rows than of events.
type HistoryReader interface {
	// ReadHistory tells shapes of those names.
	ReadHistory(shapes *scope.Scope)
}

// Historian is an Instance of a Keyed step that starts from history: rows that
// go through its Apply, and no other step, before the task's first event.
type Historian interface {
	Instance
	// NeedsHistory reports whether no load has been ended yet.
	NeedsHistory() bool
	// BeginHistory clears what an unfinished load has left. It calls spill
	// whenever the state may be committed, and gives up at its error.
	BeginHistory(spill func() error) error
	// Remember takes a row that Apply held. Rows come in any order. Those whose
	// key is not owned belong to another task, and tell only when the history ends.
	// A row that it fails is a bad row.
	Remember(row *event.Event, owns func(key []byte) bool)
	// EndHistory writes the mark that says that the load is whole.
	EndHistory()
}
