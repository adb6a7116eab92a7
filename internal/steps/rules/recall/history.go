package recall

import (
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A history only goes into its log. The groups are then made anew and filled, as after any change.

// NeedsHistory implements operator.Historian.
func (in *instance) NeedsHistory() bool {
	return in.settings.History != nil && slices.ContainsFunc(in.shards, func(s *shard) bool { return !s.ledger.Loaded })
}

// BeginHistory implements operator.Historian.
func (in *instance) BeginHistory(spill func() error) error {
	in.keeper.Follow(nil)
	in.following = false
	in.historyEnd = event.NoTime
	for _, s := range in.shards {
		s.ledger.follow(nil)
		s.ledger.Loaded = false
		s.ledger.HistoryEnd = event.NoTime
		s.ledger.Lost[rowLog] = event.NoTime
		s.ledger.Cut[rowLog] = event.NoTime
	}
	dropPage := func(s *shard) bool {
		_, trimmed := s.logs[rowLog].trim(event.MaxTime)
		return trimmed
	}
	for {
		dropped := slices.ContainsFunc(in.shards, dropPage)
		in.Flush() // the commits of a load flush nothing
		if !dropped {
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
		in.historyEnd = max(in.historyEnd, at)
	}
	if keyGroup, _ := cutKeyGroup(row.Note); !in.keyGroups.Has(keyGroup) {
		return
	}
	in.historyRows.Add(1)
	rows := in.shardOf(row).logs[rowLog]
	rows.add(row, at)
	if rows.settle() {
		rows.flush()
	}
}

// EndHistory implements operator.Historian.
func (in *instance) EndHistory() {
	if in.historyEnd == event.NoTime {
		in.env.Warner.Warnf("empty history "+in.name, "the history of %s has no rows", in.name)
	}
	for _, s := range in.shards {
		s.ledger.HistoryEnd = in.historyEnd
		s.ledger.Loaded = true
	}
	in.Flush()
}
