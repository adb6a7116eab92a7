package sequence

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// instance is the step within one task. Process only stores events. All matching is done
// by Advance, at the times of events and deadlines, so matches leave in order of time.
type instance struct {
	step      *Step
	ctx       *operator.Context
	revisions *state.Timers
	terms     terms
	track

	out       *event.Batch
	work      int // what the present call of Advance has done
	scratch   *event.Batch
	restorer  event.Restorer
	bound     bindings
	stored    []byte
	result    []byte
	timedText []byte
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	keeping := s.settings.Keeping
	if !config.PerKey(keeping) {
		keeping.TTL = 0 // nothing of a key outlasts its events
	}
	return &instance{
		step: s, ctx: ctx, revisions: ctx.Space.Timers(revisionQueue), scratch: event.NewBatch(s.env.Layout),
		terms: terms{local: ctx.Space.Local(), layout: s.env.Layout},
		track: track{space: ctx.Space, clock: keyclock.NewClock(ctx, s.env, keeping)},
	}, nil
}

// followTable reports whether the patterns have changed.
func (in *instance) followTable() bool {
	set := in.step.patternsIn(in.ctx.Tables)
	if set == in.terms.set {
		return false
	}
	in.terms.adopt(set)
	in.ctx.Store.OnRollback(func() { in.terms.set = nil })
	return true
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	in.followTable()
	in.warmAhead(e)
	key, lanesByPattern, _ := event.CutSized(e.Note)
	visit := in.clock.Look(key, e)
	if in.clock.IsTooLate(e, visit) || visit.Time == event.MinTime || visit.Time == event.MaxTime {
		in.step.late.Refuse(e, visit.Watermark)
		return
	}
	if e.Change == event.Insert {
		in.clock.Admit(key, e, visit.Time)
	}
	if visit.Time < visit.Watermark {
		in.step.late.Counted(e, visit.Watermark)
	}
	e.Fate = event.Dropped
	in.stored = in.stored[:0]
	for i, term := range in.terms.current {
		lanes := laneSet(binary.LittleEndian.Uint32(lanesByPattern[4*i:]))
		if lanes == 0 || term == nil {
			continue
		}
		known := in.open(key, term)
		if e.Change == event.Insert {
			in.insert(e, visit.Time, lanes, known)
		} else if known {
			in.retract(e, visit.Time, lanes)
		}
		if in.err != nil {
			e.Fail(&event.FatalError{Err: in.err})
			return
		}
	}
}

// warmAhead has the state of a later event fetched, if some item could take that. Each call
// takes the earlier fetches a step further, so any other event stands for the empty key.
func (in *instance) warmAhead(e *event.Event) {
	ahead := keyclock.HeldAhead(e)
	if ahead == nil {
		return
	}
	key, lanesByPattern, _ := event.CutSized(ahead.Note)
	if len(bytes.TrimLeft(lanesByPattern, "\x00")) == 0 {
		key = nil
	}
	in.space.WarmKey(key)
}

func (in *instance) insert(e *event.Event, at event.Time, lanes laneSet, known bool) {
	if !known {
		in.clock.SetCleanup(in.keptUntil(at), in.key, in.tag[:])
	}
	where := place{at, in.arrived}
	in.arrived++
	in.newest = max(in.newest, at)
	for lane := range lanes.all() {
		if lane == everyLane && !in.step.revised {
			in.set(lane, where, nil)
			continue
		}
		if len(in.stored) == 0 {
			in.stored = e.AppendStored(in.stored)
		}
		in.set(lane, where, in.stored)
	}
	switch {
	case at < in.frontier:
		in.revisit(where)
	case lanes.has(in.last) || in.attempt.isUnderWay():
		in.wakeBy(at)
	}
	in.save()
}

func (in *instance) retract(e *event.Event, at event.Time, lanes laneSet) {
	textOf := func(stored []byte) []byte { return in.restore(stored).JSON() }
	where := in.find(bits.TrailingZeros32(uint32(lanes)), at, e.JSON(), textOf)
	if where == noPlace {
		return
	}
	for lane := range in.lanes().all() {
		in.remove(lane, where)
	}
	if at <= in.frontier {
		in.revisit(where)
		in.save()
	}
}

// revisit notes a change behind the frontier. Such changes are gathered, since each costs
// a scan of the starts before it.
func (in *instance) revisit(where place) {
	in.attempt.reset()
	r := &in.redo
	switch r.phase {
	case gathered, owed:
		r.from = min(r.from, where.at)
		r.until = laterOf(r.until, where)
		return
	case rewound:
		r.until = laterOf(laterOf(r.until, where), in.cursor)
	case noRedo:
		r.until = where
		r.resume = in.cursor
	}
	r.from = where.at
	r.phase = gathered
	in.revisions.Set(where.at, in.key, in.tag[:], nil)
}

// Advance implements operator.Instance.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	if in.followTable() {
		return true, nil
	}
	in.out = out
	in.work = 0
	in.err = nil
	due, worked := in.clock.Next()
	switch {
	case due != nil && due.Expired:
	case due != nil && due.Cleanup:
		in.cleanUp(due)
	case due != nil:
		in.fire(due)
	case !worked && in.ctx.EmitRevisions:
		worked = in.revise()
	}
	return worked, in.err
}

func (in *instance) openTagged(key, tag []byte) bool {
	term := in.terms.find(tag)
	return term != nil && in.open(key, term) && in.err == nil
}

func (in *instance) fire(due *keyclock.Due) {
	if !in.openTagged(due.Key, due.Tag) {
		return
	}
	in.wake = event.MaxTime
	switch {
	case in.redo.phase == gathered:
	case due.At < in.frontier:
		in.wakeBy(in.frontier)
	default:
		in.scanTo(due.At)
	}
	in.save()
}

// revise makes one gathered redo due, and reports whether there was any. The frontier is ahead of the
// watermark only after the end of an earlier run's input. The redo then waits for the events between.
func (in *instance) revise() bool {
	timer, ok := in.revisions.Pop(event.MaxTime)
	if ok && in.openTagged(timer.Key, timer.Tag) && in.redo.phase == gathered {
		in.redo.phase = owed
		in.wakeBy(in.frontier)
		in.save()
	}
	return ok
}

func (in *instance) cleanUp(due *keyclock.Due) {
	switch {
	case !in.openTagged(due.Key, due.Tag):
		in.dropUnreadable(due)
	case in.redo.phase != noRedo: // which needs the old events
		in.scanTo(in.frontier)
		in.save()
		in.clock.SetCleanup(due.At, in.key, in.tag[:])
	default:
		in.free(due.At)
	}
	in.clock.Forget(due.Key)
}

// dropUnreadable removes the state of a retired pattern that no longer compiles.
func (in *instance) dropUnreadable(due *keyclock.Due) {
	if in.err != nil {
		return
	}
	for rest := range in.space.PiecesWithin(due.Key, due.Tag, len(due.Tag)) {
		in.work++
		if in.work > maxWork {
			in.clock.SetCleanup(due.At, due.Key, due.Tag)
			return
		}
		in.piece = append(append(in.piece[:0], due.Tag...), rest...)
		in.space.Delete(due.Key, in.piece)
	}
}

// Watermark implements operator.WatermarkHolder. A key emits nothing while its redo is gathered.
func (in *instance) Watermark() event.Time { return in.revisions.Next() }

// Horizon implements operator.HorizonHolder. A match may wait for one that started before it, and
// a late event may undo one that ended before it.
func (in *instance) Horizon() event.Time {
	horizon := min(in.ctx.Horizon, in.revisions.Next())
	if horizon == event.MaxTime || in.terms.set == nil {
		return horizon
	}
	return horizon.Add(-in.terms.set.longest).Add(-in.terms.set.longest)
}
