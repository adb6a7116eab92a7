package recall

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/task/operator"
)

// shard is all that is known of a range of key groups. A task has one, unless a savepoint has
// given it parts of several tasks. Those stay apart, since each has had its own events and rules.
type shard struct {
	in        *instance
	keyGroups state.GroupRange
	series    *features.Shard
	ledger    ledger
	logs      [logKinds]*log

	filling    *filling   // nil unless some group needs it
	latestLack event.Time // see ledger.latestLack
}

func openShard(in *instance, keyGroups state.GroupRange) (s *shard, err error) {
	s = &shard{in: in, keyGroups: keyGroups}
	s.ledger, err = loadLedger(in.ctx.Space.Local(), pieceName(ledgerKind, keyGroups), in.Fields)
	for kind := 0; kind < logKinds && err == nil; kind++ {
		s.logs[kind], err = openLog(pieceName(logPieceKinds[kind], keyGroups), in.ctx)
	}
	if err == nil {
		s.series, err = in.keeper.AddShard(keyGroups, pieceName(plansKind, keyGroups))
	}
	return s, err
}

// follow comes after the keeper has been given a new demand.
func (s *shard) follow(watching, hasMissed bool) {
	if watching && !s.ledger.Watching && hasMissed {
		s.ledger.Lost[eventLog] = unknown
	}
	s.ledger.Watching = watching
	s.ledger.follow(s.series.Groups())
	s.beginFill()
}

// keep spares a finite run that leaves no state, since no rule can come later.
func (s *shard) keep(e *event.Event, at event.Time) {
	in := s.in
	switch {
	case e.Change == event.Provisional:
	case in.settings.Keep > 0 && (in.env.Finite == nil || in.ctx.Store.Durable()):
		s.logs[eventLog].add(e, at)
	case !operator.FarFuture(at, in.ctx.Now):
		s.ledger.Lost[eventLog] = max(s.ledger.Lost[eventLog], at)
	}
}

// prepare does one piece of what must come before the next event.
func (s *shard) prepare() (worked bool, err error) {
	if s.filling != nil {
		return true, s.fill()
	}
	return s.logs[eventLog].settle(), nil
}

// tidy lets go of one page that is no longer to be kept.
func (s *shard) tidy() (worked bool) { return s.trim(rowLog) || s.trim(eventLog) }

// trim keeps what the window of an event that is on time may need. Silence lets nothing go.
func (s *shard) trim(kind int) (worked bool) {
	in := s.in
	cut := event.MaxTime
	if in.settings.Keep > 0 {
		reached := min(in.keeper.Latest().Add(-in.lateness), in.ctx.Watermark)
		cut = max(s.ledger.Cut[kind], reached.Add(-in.settings.Keep))
		s.ledger.Cut[kind] = cut
	}
	latest, trimmed := s.logs[kind].trim(cut)
	s.ledger.Lost[kind] = max(s.ledger.Lost[kind], latest)
	return trimmed
}

func (s *shard) flush() {
	s.ledger.save(s.in.ctx.Space.Local())
	for _, l := range s.logs {
		l.flush()
	}
}
