package join

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/table"
)

// These are where a set of changed keys, or of spans of them, stops sparing many lookups.
const (
	maxChangedKeys  = 4 << 20
	maxChangedSpans = 4 << 10
)

// Advance implements operator.Instance. It looks at one parked event: the oldest
// that has a reason to leave.
func (w *waiter) Advance(out *event.Batch) (worked bool, err error) {
	w.misses.Tidy()
	w.delayed.Tidy()
	w.noticeChanges()
	if p, ok := w.misses.Oldest(); ok && (w.ctx.Final || w.expired(p)) {
		return true, w.release(p, settleNow, out)
	}
	if p, ok, err := w.misses.NextWoken(); err != nil {
		return false, err
	} else if ok {
		w.lookAhead(p)
		return true, w.release(p, holdBack, out)
	}
	if p, ok := w.nextDelayed(); ok {
		return true, w.resume(p, out)
	}
	if w.Parked() > 0 && w.hurriedAt != w.ctx.Now && w.ctx.Hurry != nil {
		w.hurriedAt = w.ctx.Now
		w.ctx.Hurry(w.table.Number)
	}
	return false, cmp.Or(w.misses.Err(), w.delayed.Err())
}

// lookAhead asks for a page's rows together, so that their cache misses overlap
// and the events, which leave one by one, find them at hand.
func (w *waiter) lookAhead(p waitqueue.Position) {
	warmer, ok := w.view().(table.Warmer)
	if !ok || w.warmedFrom <= p && p < w.warmedTo {
		return
	}
	w.warmedFrom, w.upcoming = p, w.upcoming[:0]
	w.needs, w.warmedTo = w.misses.Upcoming(w.needs[:0], p)
	for _, need := range w.needs {
		w.upcoming = append(w.upcoming, table.Query{Key: need.Key, At: need.At})
	}
	warmer.Warm(w.upcoming)
}

// release looks a parked event up again, and emits it unless it is to wait on.
func (w *waiter) release(p waitqueue.Position, onMiss missMode, out *event.Batch) error {
	e, err := w.fetch(w.misses, p, out)
	if err != nil {
		return err
	}
	t := &w.ticket
	counted := len(t.key) > 0 && w.lines.has(t.key, p)
	switch {
	case onMiss == holdBack && len(t.order) > 0 && w.lines.ends(t.order).first != p:
		e.Fate = event.Held
	case len(t.key) > 0 && !counted:
		w.joinOne(e, supersede)
	default:
		w.joinOne(e, onMiss)
	}
	if e.Fate == event.Held {
		e.Fate = event.Dropped
		w.misses.Lull(p)
		return nil
	}
	w.misses.Remove(p)
	if counted {
		w.lines.remove(t.key, p)
	}
	if len(t.order) > 0 {
		if line := w.lines.remove(t.order, p); line.count > 0 {
			w.misses.Wake(line.first)
		}
	}
	return fatalError(e)
}

// fatalError returns the failure, if it is not the event's own, for which an
// event must stay parked.
func fatalError(e *event.Event) error {
	if e.Fate == event.Failed {
		if fatal, ok := errors.AsType[*event.FatalError](e.Err); ok {
			return fmt.Errorf("%s: %w", e.Place, fatal)
		}
	}
	return nil
}

// noticeChanges wakes the events for which the table has changed.
func (w *waiter) noticeChanges() {
	view := w.view()
	if view != w.seen && w.misses.Len() > 0 {
		w.misses.Recheck(w.changedKeys(view), w.judge)
	}
	w.seen = view
}

// changedKeys returns nil if they are not known, or if it is cheaper to look up
// all that is waited for.
func (w *waiter) changedKeys(view table.View) *waitqueue.Changes {
	if w.seen == nil {
		return nil
	}
	w.changes.Reset()
	for way := range w.probes {
		if !w.addChangedKeys(view, way) && !w.addChangedSpans(view, way) {
			return nil
		}
	}
	return &w.changes
}

func (w *waiter) maxChangeCost() int64 { return min(2*w.misses.Len(), maxChangedKeys) }

func (w *waiter) addChangedKeys(view table.View, way int) bool {
	keys, cost, known := view.Changed(w.probes[way].index, w.seen)
	if !known || cost > w.maxChangeCost() {
		return false
	}
	for key := range keys {
		w.changes.Add(way, key)
	}
	return true
}

// addChangedSpans is addChangedKeys for a match by network, prefix or range.
func (w *waiter) addChangedSpans(view table.View, way int) bool {
	spanner, ok := view.(table.Spanner)
	if !ok {
		return false
	}
	spans, cost, known := spanner.ChangedSpans(w.probes[way].index, w.seen)
	if !known || cost > w.maxChangeCost() {
		return false
	}
	count := 0
	for span := range spans {
		count++
		if count > maxChangedSpans {
			return false
		}
		w.changes.AddSpan(waitqueue.Axis{Way: way, Domain: span.Domain}, span.From, span.To)
	}
	return true
}

// judge is a waitqueue.Judge. A wait is also over when its history has expired. A wrong
// guess costs only time, since a woken event is looked up before it leaves.
func (w *waiter) judge(needs []waitqueue.Need, met []bool) error {
	s := &w.own
	ask := w.view().Lookup
	if guesser, ok := w.view().(table.Guesser); ok {
		ask = guesser.Guess
	}
	for way, probe := range w.probes {
		s.queries, s.askers = s.queries[:0], s.askers[:0]
		for i, need := range needs {
			if need.Way == way {
				s.queries = append(s.queries, table.Query{Key: need.Key, At: need.At})
				s.askers = append(s.askers, i)
			}
		}
		w.arena.Reset()
		if err := ask(probe.index, s.queries, &w.arena); err != nil {
			return err
		}
		for i := range s.queries {
			met[s.askers[i]] = s.queries[i].Miss == table.Hit || s.queries[i].Miss == table.HistoryExpired
		}
	}
	return nil
}
