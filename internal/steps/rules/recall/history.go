package recall

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A history only goes into its log. The groups are then made anew and filled, as after any change.

// NeedsHistory implements operator.Historian.
func (in *instance) NeedsHistory() bool {
	return in.settings.History != nil && in.keeper != nil && !in.ledger.Loaded
}

// BeginHistory implements operator.Historian.
func (in *instance) BeginHistory(spill func() error) error {
	in.ledger.follow(in.keeper.Follow(nil))
	in.following = false
	in.ledger.HistoryEnd = event.NoTime
	in.ledger.Lost[rowLog] = event.NoTime
	in.ledger.Cut[rowLog] = event.NoTime
	for {
		_, trimmed := in.logs[rowLog].trim(event.MaxTime)
		in.Flush() // the commits of a load flush nothing
		if !trimmed {
			return nil
		}
		if err := spill(); err != nil {
			return err
		}
	}
}

// Remember implements operator.Historian. A row without a time precedes all events.
func (in *instance) Remember(row *event.Event, _ func(key []byte) bool) {
	at := max(row.Time, event.MinTime)
	if !operator.FarFuture(at, in.ctx.Now) {
		in.ledger.HistoryEnd = max(in.ledger.HistoryEnd, at)
	}
	in.historyRows.Add(1)
	rows := in.logs[rowLog]
	rows.add(row, at)
	if rows.settle() {
		rows.flush()
	}
}

// EndHistory implements operator.Historian.
func (in *instance) EndHistory() {
	if in.ledger.HistoryEnd == event.NoTime {
		in.env.Warner.Warnf("empty history "+in.name, "the history of %s has no rows", in.name)
	}
	in.ledger.Loaded = true
	in.Flush()
}
