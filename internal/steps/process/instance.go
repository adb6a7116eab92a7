package process

import (
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// instance is a step within one task. It decides which handler is called next.
type instance struct {
	call
	wall           *state.Timers
	revisions      *state.Timers
	watchers       []*watcher
	savedLatest    event.Time
	hasHistoryRows bool // in the load that is under way
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	env := s.plan.env
	in := &instance{wall: ctx.Space.Timers(wallQueue), revisions: ctx.Space.Timers(revisionQueue)}
	in.call = call{
		Call:   host.NewCall(&in.call, env.Layout),
		plan:   s.plan,
		ctx:    ctx,
		clock:  keyclock.NewClock(ctx, env, s.plan.Keeping),
		latest: event.NoTime,

		listings:  map[int]listing{},
		clearings: ctx.Space.Timers(clearingQueue),
	}
	in.clock.ClearsExpired = true
	if latest, ok := host.ReadNumber(ctx.Space.Local().Get(latestPiece)); ok {
		in.latest = event.Time(latest)
	}
	in.savedLatest, in.maySweep = in.latest, true
	for _, w := range s.plan.watches {
		in.watchers = append(in.watchers, &watcher{watch: w})
	}
	return in, nil
}

// Flush implements operator.Flusher. Only timers need to know the latest time.
func (in *instance) Flush() {
	if in.latest != in.savedLatest && in.plan.endlessTimers > 0 {
		in.ctx.Space.Local().Set(latestPiece, host.AppendNumber(nil, int64(in.latest)))
		in.savedLatest = in.latest
	}
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	in.handle(e, in.plan.routeOf(e.Input))
	if in.Err == nil && in.hasKey && e.Change == event.Insert {
		in.judge(e)
	}
}

// handle makes the call for an event, or for a row of the history.
func (in *instance) handle(e *event.Event, route *route) {
	end := e.Next()
	in.Event, in.last, in.Err = e, e, nil
	in.Input = e.Input
	in.TooLate = false
	in.Trial = e.Change == event.Provisional || e.Change == event.Retraction && !in.plan.handlesRetractions
	in.key = append(in.key[:0], keyclock.HeldKey(e)...)
	in.hasKey = e.Note != nil
	if ahead := keyclock.HeldAhead(e); ahead != nil {
		in.ctx.Space.WarmKey(keyclock.HeldKey(ahead))
	}
	in.findHidden()
	switch {
	case in.hasKey:
		in.handleKeyed(e, route.handle)
	case route.isBroadcast:
		e.Fate = event.Dropped
		in.handleKeyless(e, route.handle)
	default:
		if e.Change == event.Insert {
			in.plan.keyless.Add(1)
		}
		in.handleKeyless(e, in.plan.onNoKey)
	}
	in.endTrial()
	if in.Err != nil {
		// The task would keep the changes if it found that events had been emitted.
		in.undo(e.Next(), end)
		e.Fail(in.Err)
		return
	}
	if in.Time > in.latest && !operator.FarFuture(in.Time, in.ctx.Now) {
		in.latest = in.Time
	}
}

func (in *instance) handleKeyless(e *event.Event, handle host.Handler) {
	in.Time = e.Time
	in.Watermark = max(e.Watermark, in.ctx.Watermark)
	in.Horizon = in.ctx.Horizon
	in.Latest = event.NoTime
	if e.Time == event.NoTime {
		in.Time = in.ctx.Now
	}
	in.run(handle)
}

// handleKeyed gets the state of an event's key ready for it, and runs its handler.
func (in *instance) handleKeyed(e *event.Event, handle host.Handler) {
	visit := in.clock.Look(in.key, e)
	in.Time, in.Watermark, in.Horizon, in.Latest = visit.Time, visit.Watermark, visit.Horizon, visit.Latest
	if in.plan.forgets && e.Change != event.Provisional && in.clock.IsTooLate(e, visit) {
		in.TooLate = true
		e.Fate = event.Dropped
		return
	}
	counts := e.Change == event.Insert
	if counts {
		in.clock.Admit(in.key, e, in.Time)
	}
	if visit.Expired && !in.plan.OwnsExpiry && (counts || in.Trial) {
		if counts && !visit.Lapsed {
			in.emitOwed()
		}
		in.clearExpired()
	}
	if in.plan.shelves && !in.Trial && in.Time < in.Watermark {
		in.unshelve()
	}
	for _, seed := range in.plan.seeds {
		in.run(seed.fill)
	}
	in.run(handle)
}

// judge tells of an event that was late, once it is known what became of it.
func (in *instance) judge(e *event.Event) {
	switch {
	case in.TooLate && e.Fate == event.Routed:
		in.plan.late.Discard(e, in.Watermark, e.Output)
	case in.TooLate:
		in.plan.late.Refuse(e, in.Watermark)
	case in.Time < in.Watermark:
		in.plan.late.Counted(e, in.Watermark)
	}
}

// undo takes back the call's changes to state, and the events that it emitted.
func (in *instance) undo(first, end *event.Event) {
	in.ctx.Store.Rollback()
	for e := first; e != end; e = e.Next() {
		e.Fate = event.Dropped
	}
}

// Advance implements operator.Instance. Timers come last, so that they see state that
// agrees with the tables.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	in.out = out
	if in.clearMore() {
		return true, nil
	}
	for _, w := range in.watchers {
		if worked, err := in.reportChange(w); worked || err != nil {
			return worked, err
		}
	}
	if in.visitKey() {
		return true, nil
	}
	if due, worked := in.clock.Next(); worked {
		if due != nil {
			in.fire(due)
			in.clock.Forget(due.Key)
		}
		return true, nil
	}
	if in.ctx.EmitRevisions && in.revise() {
		return true, nil
	}
	until := in.ctx.Now
	if in.ctx.Final {
		until = event.MaxTime
	}
	timer, worked := in.wall.Pop(until)
	if worked {
		in.begin(timer.Key, true)
		in.fireTimer(&timer, false)
		in.finish("timer", timer.Tag[min(1, len(timer.Tag)):])
	}
	return worked, nil
}

// revise fires one timer that has waited for revisions to be emitted, and reports whether there was any.
func (in *instance) revise() bool {
	timer, ok := in.revisions.Pop(event.MaxTime)
	if ok {
		in.begin(timer.Key, true)
		in.Time = timer.At
		in.fireTimer(&timer, false)
		in.finish("timer", timer.Tag[min(1, len(timer.Tag)):])
	}
	return ok
}

func (in *instance) fire(due *keyclock.Due) {
	in.begin(due.Key, true)
	in.Time, in.Watermark = due.At, due.Watermark
	switch {
	case due.Expired && due.Cleanup:
		in.clearExpired()
	case due.Expired:
		in.Latest, _ = in.clock.Latest(in.key, in.Time)
		in.emitOwed()
		in.wrote = false
		in.finish("expiry", nil)
	case len(due.Tag) > 0 && due.Tag[0] == expiryTag:
		in.expire(due)
	default:
		in.fireTimer(&due.Timer, due.Cleanup)
		in.wrote = in.wrote && !due.Cleanup
		in.finish("timer", due.Tag[min(1, len(due.Tag)):])
	}
}

// begin starts a call that is for no event. With on_error, what made it due stays
// done even if it fails. Without, that is undone too, and the next run tries again.
func (in *instance) begin(key []byte, hasKey bool) {
	if in.plan.env.Pipeline.OnError != "" {
		in.ctx.Store.Begin()
	}
	in.key = append(in.key[:0], key...)
	in.hasKey = hasKey
	in.hidden = nothing // Advance has finished all clearings
	in.Event = nil
	in.last = nil
	in.Input = in.plan.defaultInput()
	in.Latest = event.NoTime
	in.Err = nil
	in.wrote = false
	in.overtime = 0
	in.Watermark = in.ctx.Watermark
	in.Horizon = in.ctx.Horizon
	if hasKey {
		in.Watermark = in.clock.Watermark(key)
		in.Horizon = in.clock.Horizon(key)
	}
	switch {
	case in.Watermark != event.NoTime && in.Watermark != event.MaxTime:
		in.Time = in.Watermark
	case in.latest != event.NoTime:
		in.Time = in.latest
	default:
		in.Time = in.ctx.Now
	}
}

// finish ends such a call. If it has failed, a bad event stands in for it.
func (in *instance) finish(kind string, name []byte) {
	if in.Err == nil {
		if in.wrote && !in.plan.OwnsExpiry {
			in.clock.Keep(in.key, in.Time)
		}
		return
	}
	in.undo(in.out.First(), nil)
	if len(name) > 0 {
		kind += " " + string(name)
	}
	key := event.KeyString(in.Key())
	text := event.AppendString(append(event.AppendString([]byte(`{"for":`), kind), `,"key":`...), key)
	if key != "" {
		kind += fmt.Sprintf(" of key %q", key)
	}
	in.Emit(append(text, '}')).Fail(fmt.Errorf("%s: %w", kind, in.Err))
}
