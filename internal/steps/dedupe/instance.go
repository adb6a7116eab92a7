package dedupe

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// memory is where a task keeps the spans of its keys.
type memory interface {
	// warm announces an event that is soon to be looked up.
	warm(e *event.Event)
	// isNear reports whether a span of the key is within reach of a visit.
	isNear(key []byte, visit keyclock.Visit) bool
	// remember takes note of the time that isNear was last asked about.
	remember(key []byte, at event.Time)
}

// instance is the step within one task.
type instance struct {
	*Step
	ctx    *operator.Context
	clock  *keyclock.Clock
	byKey  *byKey
	byTime *byTime
	memory memory // the one of those that the settings call for
	passes passes
	mover  mover
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	clock := keyclock.NewClock(ctx, s.env, s.keeping)
	clock.ClearsExpired = s.ttlClears
	in := &instance{
		Step: s, ctx: ctx, clock: clock,
		byKey:  &byKey{Step: s, earlier: newTimeMap(ctx.Space, earlierPiece), space: ctx.Space, clock: clock},
		byTime: newByTime(ctx, s.reach),
		passes: passes{reach: s.reach, byTime: newTimeMap(ctx.Space, passPiece), clock: clock},
	}
	in.memory = in.byKey
	if s.storesByTime {
		in.memory = in.byTime
	}
	in.planMoves()
	return in, nil
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	if ahead := keyclock.HeldAhead(e); ahead != nil {
		in.memory.warm(ahead)
	}
	key := keyclock.HeldKey(e)
	visit := in.clock.Look(key, e)
	tooLate := in.reach > 0 && in.clock.IsTooLate(e, visit)
	switch {
	case e.Change == event.Provisional:
		if in.wouldRepeat(key, visit) {
			e.Fate = event.Dropped
		}
	case e.Change == event.Retraction:
		if tooLate || !in.passes.retract(key, e, visit.Time) {
			e.Fate = event.Dropped
		}
	case tooLate:
		in.late.Refuse(e, visit.Watermark)
	default:
		in.take(key, e, visit)
	}
}

// take drops an event if it is a repeat, and remembers it if it counts.
func (in *instance) take(key []byte, e *event.Event, visit keyclock.Visit) {
	in.clock.Admit(key, e, visit.Time)
	if visit.Expired && in.ttlClears {
		in.clock.Clear(key)
	}
	repeat := in.memory.isNear(key, visit)
	if !repeat || in.grows {
		in.memory.remember(key, visit.Time)
	}
	if in.revised {
		repeat = in.passes.note(key, e, visit.Time, repeat)
	}
	if repeat {
		in.repeats.Add(1)
		e.Fate = event.Dropped
	}
	if visit.Time < visit.Watermark {
		in.late.Counted(e, visit.Watermark)
	}
}

// wouldRepeat reports whether take would drop an event. It changes nothing.
func (in *instance) wouldRepeat(key []byte, visit keyclock.Visit) bool {
	if visit.Expired && in.ttlClears || !in.memory.isNear(key, visit) {
		return false
	}
	_, vacant := in.passes.findVacancy(key, visit.Time)
	return !vacant
}

// Advance implements operator.Instance. It emits nothing.
func (in *instance) Advance(*event.Batch) (worked bool, err error) {
	if !in.mover.done {
		in.move()
		return true, nil
	}
	due, worked := in.clock.Next()
	if due != nil {
		in.fire(due)
		in.clock.Forget(due.Key)
	}
	return worked || in.storesByTime && in.byTime.free(), nil
}

// fire lets go of what a cleanup was set for.
func (in *instance) fire(due *keyclock.Due) {
	switch {
	case due.Expired && due.Cleanup:
		in.clock.Clear(due.Key)
	case due.Expired && in.reachIsTTL: // in the state's format 1, only the ttl let such a key go
		in.clock.SetCleanupWith(due.At, due.Key, lastTag, lastPayload)
	case due.Expired:
	case !due.Cleanup: // that format had timers in place of cleanups
		in.clock.SetCleanupWith(due.At, due.Key, due.Tag, due.Payload)
	case string(due.Tag) == string(lastTag):
		in.byKey.forgetLast(due.Key, due.At)
	case string(due.Tag) == string(earlierTag):
		in.byKey.earlier.delete(due.Key, readPayload(due.Payload))
	case string(due.Tag) == string(passTag):
		in.passes.byTime.delete(due.Key, readPayload(due.Payload))
	}
}
