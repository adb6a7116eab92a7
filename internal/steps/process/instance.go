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
	wall        *state.Timers
	watchers    []*watcher
	savedLatest event.Time
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	env := s.plan.env
	in := &instance{wall: ctx.Space.Timers(wallQueue)}
	in.call = call{
		Call:   host.NewCall(&in.call, env.Layout),
		plan:   s.plan,
		ctx:    ctx,
		clock:  keyclock.NewClock(ctx, env, s.plan.Keeping),
		latest: event.NoTime,
	}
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
	if in.latest != in.savedLatest && len(in.plan.timers) > 0 {
		in.ctx.Space.Local().Set(latestPiece, host.AppendNumber(nil, int64(in.latest)))
		in.savedLatest = in.latest
	}
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	route := in.plan.routeOf(e.Input)
	end := e.Next()
	in.Event, in.last, in.Err = e, e, nil
	in.key, in.hasKey = route.key.AppendKey(in.key[:0], e)
	if in.hasKey {
		in.enter(e)
		in.run(route.handle)
	} else {
		in.Time = e.Time
		in.Watermark = max(e.Watermark, in.ctx.Watermark)
		if e.Time == event.NoTime {
			in.Time = in.ctx.Now
		}
		in.plan.keyless.Add(1)
		in.run(in.plan.onNoKey)
	}
	if in.Err != nil {
		// The task would keep the changes if it found that events had been emitted.
		in.undo(e.Next(), end)
		e.Fail(in.Err)
	} else if in.Time > in.latest && !operator.FarFuture(in.Time, in.ctx.Now) {
		in.latest = in.Time
	}
}

// enter gets the state of an event's key ready for it.
func (in *instance) enter(e *event.Event) {
	visit := in.clock.Enter(in.key, e)
	in.Time, in.Watermark = visit.Time, visit.Watermark
	if in.Time < in.Watermark {
		in.plan.late.Add(1)
	}
	if visit.Expired {
		in.run(in.plan.onExpiry)
		in.clock.Clear(in.key)
	}
	for _, seed := range in.plan.seeds {
		in.run(seed.fill)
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
	until := in.ctx.Now
	if in.ctx.Final {
		until = event.MaxTime
	}
	timer, worked := in.wall.Pop(until)
	if worked {
		in.begin(timer.Key, true)
		in.fireTimer(&timer)
		in.finish("timer", timer.Tag[min(1, len(timer.Tag)):])
	}
	return worked, nil
}

func (in *instance) fire(due *keyclock.Due) {
	in.begin(due.Key, true)
	in.Time, in.Watermark = due.At, due.Watermark
	switch {
	case due.Expired:
		in.run(in.plan.onExpiry)
		in.wrote = false
		in.finish("expiry", nil)
		in.clock.Clear(in.key)
	case len(due.Tag) > 0 && due.Tag[0] == expiryTag:
		in.expire(due)
	default:
		in.fireTimer(&due.Timer)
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
	in.Event = nil
	in.Err = nil
	in.wrote = false
	in.overtime = 0
	in.Watermark = in.ctx.Watermark
	if hasKey {
		in.Watermark = in.clock.Watermark(key)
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
		if in.wrote {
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
