package join

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// answer is what the table has for one event.
type answer struct {
	row      []byte // ready to be placed; nil on a miss
	key      []byte // the first key that the event had
	keyParts int
	way      int // the probe that key is for
	reason   table.Reason
	held     bool
	refusal  error // the event is bad, since the table's source refused its key
}

// ask fills s.answers. All events try one probe together, so that the table can
// overlap their cache misses; those that are left try the next.
func (j *Join) ask(s *scratch, view table.View, events []*event.Event, p missMode) error {
	s.answers = slices.Grow(s.answers[:0], len(events))[:len(events)]
	s.keys = s.keys[:0]
	if len(events) == 0 {
		return nil
	}
	for i := range s.answers {
		s.answers[i] = answer{reason: table.NoKey}
	}
	arena := events[0].Arena()
	for way, probe := range j.probes {
		j.buildQueries(s, probe.fields, events)
		if probe.words != nil {
			j.findWords(s, probe.words(view), arena)
		} else if err := j.lookup(s, view, probe, events); err != nil {
			return &event.FatalError{Err: err}
		}
		for i := range s.queries {
			q, a := &s.queries[i], &s.answers[s.askers[i]]
			if a.reason == table.NoKey {
				a.key = q.Key
				a.keyParts = len(probe.fields)
				a.way = way
				a.reason = q.Miss
			} else if q.Row != nil || a.reason == table.UnknownKey {
				a.reason = q.Miss // any other reason says more
			}
			a.row, a.refusal = q.Row, q.Refusal
		}
	}
	if p != settleNow {
		for i := range s.answers {
			s.answers[i].bear(p)
		}
	}
	return nil
}

func (a *answer) bear(p missMode) {
	switch {
	case a.row != nil, a.refusal != nil, a.reason == table.NoKey, a.reason == table.HistoryExpired:
	case p == holdBack:
		a.held = true
	default:
		a.reason = table.Superseded
	}
}

func (j *Join) buildQueries(s *scratch, fields []*event.Path, events []*event.Event) {
	queries, askers, keys := s.queries[:0], s.askers[:0], s.keys
	for i, e := range events {
		if s.answers[i].row != nil || s.answers[i].refusal != nil {
			continue
		}
		at, timed := j.versionTime(e)
		start := len(keys)
		keyed := false
		keys, keyed = e.AppendKey(keys, fields, j.table.Normalize)
		if keyed && timed {
			queries = append(queries, table.Query{Key: keys[start:], At: at, Event: e.Time, MaxAge: j.maxAge})
			askers = append(askers, i)
		}
	}
	s.queries, s.askers, s.keys = queries, askers, keys
}

// versionTime returns the instant whose version the event takes. For an as-of
// join the time is part of the key, so an event without one has no key.
func (j *Join) versionTime(e *event.Event) (at event.Time, ok bool) {
	switch j.asOf {
	case config.AtOrBefore:
		return e.Time, e.Time != event.NoTime
	case config.Before:
		return e.Time.Add(-1), e.Time != event.NoTime
	}
	return event.MaxTime, true
}

func (j *Join) lookup(s *scratch, view table.View, p probe, events []*event.Event) error {
	index := p.index
	arena := events[0].Arena()
	for i, asker := range s.askers {
		if err := j.table.RespellAt(view, index, s.queries[i:i+1], events[asker], p.fields); err != nil {
			return err
		}
	}
	if j.many {
		return j.lookupAll(s, view, index, arena)
	}
	if err := view.Lookup(index, s.queries, arena); err != nil {
		return err
	}
	if j.maxAge == 0 && !j.target.projects() {
		return nil
	}
	for i := range s.queries {
		switch q := &s.queries[i]; {
		case q.Row == nil:
		case q.Exceeds(q.Since):
			q.Row, q.Miss = nil, table.TooOld
		case j.target.projects():
			q.Row = arena.Keep(j.target.appendRow(arena.Tail(), q.Row))
		}
	}
	return nil
}

func (j *Join) lookupAll(s *scratch, view table.View, index int, arena *event.Arena) (err error) {
	for i := range s.queries {
		q := &s.queries[i]
		s.rows, err = view.LookupAll(s.rows[:0], index, q, arena)
		if err != nil {
			return err
		}
		q.Row = nil
		if len(s.rows) == 0 {
			continue
		}
		array := append(arena.Tail(), '[')
		for _, row := range s.rows {
			array = j.target.appendRow(event.AppendComma(array), row)
		}
		q.Row = arena.Keep(append(array, ']'))
		q.Miss = table.Hit
	}
	return nil
}
