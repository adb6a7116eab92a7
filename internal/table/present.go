package table

import (
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
)

// A table whose rows bring their own times may have versions that are dated
// ahead of the clock. Each view has a present, and a query for the latest row
// sees nothing after it. When the clock reaches such a version, Tick makes a new
// view, so to all that watch the table a version that falls due is a change.

// schedule is the times, still to come, at which versions start or end.
type schedule struct {
	times  []event.Time
	sorted int // how many of the first are in order, without repeats
}

func (s *schedule) add(at event.Time) {
	const minUnsorted = 1024
	s.times = append(s.times, at)
	if len(s.times) > 2*s.sorted+minUnsorted {
		s.sort()
	}
}

func (s *schedule) sort() {
	if s.sorted == len(s.times) {
		return
	}
	// New times are mostly the latest, so those before the least of them stay as they are.
	from, _ := slices.BinarySearch(s.times[:s.sorted], slices.Min(s.times[s.sorted:]))
	rest := s.times[from:]
	slices.Sort(rest)
	s.times = s.times[:from+len(slices.Compact(rest))]
	s.sorted = len(s.times)
}

// next forgets the times up to present, and returns the first of the rest or MaxTime.
func (s *schedule) next(present event.Time) event.Time {
	s.sort()
	passed, _ := slices.BinarySearch(s.times, present.Add(1))
	s.times = s.times[passed:]
	s.sorted = len(s.times)
	if len(s.times) == 0 {
		return event.MaxTime
	}
	return s.times[0]
}

// present returns the time up to which versions are in force.
func (s *schema) present() event.Time {
	if s.clock == nil {
		return event.MaxTime
	}
	return s.clock()
}

// restoreSchedule finds the versions of a kept table that are still to come.
func (g *generation) restoreSchedule() {
	if g.schema.clock == nil {
		return
	}
	for rec := range g.records(logStart, g.log.size) {
		if rec.is(hasVersion) {
			g.plan(rec)
		}
	}
}

// plan enters in the schedule a version's start and end, if they are still to come.
func (g *generation) plan(version *record) {
	if version.time > g.present {
		g.schedule.add(version.time)
	}
	if !version.is(isDeleted) && version.until != 0 && version.until > g.present {
		g.schedule.add(version.until)
	}
}

// instant returns the time whose version answers a query.
func (v *view) instant(q *Query) event.Time {
	if q.At == event.MaxTime {
		return max(v.present, q.Event)
	}
	return max(q.At, event.MinTime)
}

// isOverdueAt reports whether a version that the view holds back is in force at a time.
func (v *view) isOverdueAt(at event.Time) bool { return v.due != event.MaxTime && v.due <= at }

// Due returns when a version next starts or ends, or a row may expire, or MaxTime.
func (t *Table) Due() event.Time {
	last := t.state.Load()
	if !last.loaded {
		return last.view.due
	}
	return min(last.view.due, event.Time(t.expires.Load()))
}

// Tick puts in force the versions that the clock has reached, or deletes the rows that have
// expired, and reports whether there were any. It belongs to the goroutine that changes the table.
func (t *Table) Tick() (bool, error) {
	if t.schema.expire > 0 {
		return t.commitExpired()
	}
	last := t.state.Load()
	if !last.view.isOverdueAt(t.schema.present()) {
		return false, nil
	}
	g, err := t.writable()
	if err != nil {
		return false, t.schema.describe(err)
	}
	t.publish(g, g.seal(), last.checkpoint, last.loaded)
	return true, nil
}

// InForce is Rows without the versions that are still to come, or have ended.
func (t *Table) InForce() iter.Seq2[Row, error] {
	v := t.state.Load().view
	return v.rowsAt(v.present)
}
