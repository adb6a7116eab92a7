package window

import (
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// instance is the step within one task. It does what all kinds of window share:
// late events, revisions, early results and the order of due work.
//
// All that it remembers is in the store.
type instance struct {
	*Window
	emitter
	names
	ctx     *operator.Context
	space   *state.Space
	clock   *keyclock.Clock
	buckets *aggregate.Buckets

	kind      kind
	archive   *state.Timers // results that may be revised; see closed.go
	revisions *state.Timers // windows that late events have changed
	previews  *state.Timers // keys that are owed early results; nil without early
	discards  *state.Timers // closed windows still to be deleted; nil if buckets are small

	allowLate time.Duration
	perKey    bool
	small     bool // buckets hold only summaries
	inlines   bool // see inline.go
	live      bool // early results also go by the wall clock
	// Outside these times, a window's bounds would overflow.
	earliest, latest event.Time

	describedSome bool // Describe has had to leave out times

	// These are reused, so that an event allocates nothing.
	arrival                            arrival
	stored, recalled, members, partial []byte
}

// Open implements operator.Stateful.
func (w *Window) Open(ctx *operator.Context) (operator.Instance, error) {
	margin := time.Duration(event.Time(w.reach()).Add(3 * day))
	keeping := w.settings.Keeping
	if keeping.TTL > 0 && w.settings.Count == 0 {
		keeping.TTL = max(keeping.TTL, margin-2*day) // a key's last window closes first
	}
	in := &instance{
		Window:    w,
		emitter:   newEmitter(w, ctx),
		names:     names{scheme: w.scheme()},
		ctx:       ctx,
		space:     ctx.Space,
		clock:     keyclock.NewClock(ctx, w.env, keeping),
		buckets:   aggregate.NewBuckets(w.aggregates, ctx.Space, w.retractable),
		archive:   ctx.Space.Timers(archiveQueue),
		revisions: ctx.Space.Timers(revisionQueue),
		inlines:   w.canInline(),
		perKey:    config.PerKey(keeping),
		allowLate: w.settings.AllowLate,
		live:      config.Live(w.env.Pipeline),
		earliest:  event.MinTime.Add(margin),
		latest:    event.MaxTime.Add(-margin),
	}
	if w.settings.Early > 0 {
		in.previews = ctx.Space.Timers(previewQueue)
	}
	in.small = in.buckets.Small()
	if !in.small {
		in.discards = ctx.Space.Timers(discardQueue)
	}
	in.kind = newKind(in)
	return in, in.checkScheme()
}

// Process implements operator.Instance. An event ends in its windows, unless it is too late.
func (in *instance) Process(e *event.Event) {
	in.lookAhead(e)
	a := in.arrive(e)
	in.emitAfter(e)
	verdict := onTime
	switch {
	case a.At < in.earliest || a.At > in.latest:
		verdict = tooLate
	case e.Change == event.Retraction:
		in.kind.retract(a)
	default:
		verdict = in.kind.add(a)
	}
	if verdict == tooLate {
		in.reject(a)
		return
	}
	if verdict == late {
		in.latePolicy.Counted(e, a.watermark)
	}
	e.Fate = event.Dropped
	if in.previews != nil {
		in.noteChange(a)
	}
}

// lookAhead announces an event a little after this one.
func (in *instance) lookAhead(e *event.Event) {
	if ahead := keyclock.HeldAhead(e); ahead != nil {
		key, _, _ := event.CutSized(ahead.Note)
		in.kind.warm(key, ahead.Time)
	}
}

// warm is that of most kinds.
func (in *instance) warm(key []byte, _ event.Time) { in.space.WarmKey(key) }

// arrive reads what prepare has noted.
func (in *instance) arrive(e *event.Event) *arrival {
	a := &in.arrival
	a.event = e
	a.key, a.Operands, _ = event.CutSized(e.Note)
	if in.retractable {
		a.Source, a.Operands, _ = event.CutSized(a.Operands)
	}
	visit := in.clock.Enter(a.key, e)
	a.At, a.watermark, a.horizon = visit.Time, visit.Watermark, visit.Horizon
	a.closed = min(visit.Watermark, in.ctx.Watermark)
	if in.perKey {
		a.closed = visit.Watermark
	}
	return a
}

// reject sees to an event that no window takes.
func (in *instance) reject(a *arrival) {
	if in.revises {
		in.latePolicy.Refuse(a.event, a.watermark)
	} else {
		in.latePolicy.Discard(a.event, a.watermark, in.lateOutput)
	}
}

// Advance implements operator.Instance. The order matters: what an earlier call left
// half done comes first, and state goes last.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	in.emitInto(out)
	if in.discards != nil {
		worked = in.discardNext()
	}
	if !worked {
		worked = in.reviseNext()
	}
	if !worked && in.previews != nil {
		worked = in.previewNext()
	}
	if worked {
		return true, nil
	}
	due, worked := in.clock.Next()
	if due != nil {
		in.onTimer(due)
	}
	return worked || in.expireNext(), nil
}

func (in *instance) onTimer(due *keyclock.Due) {
	switch {
	case due.Cleanup:
		in.onCleanup(due)
	case due.Expired:
		// Only a count window can still be open at its key's ttl; see Open.
		if in.settings.Count > 0 {
			in.kind.fire(due)
		}
	case due.Tag[0] == earlyTag:
		in.hastenPreview(due)
	default:
		in.kind.fire(due)
	}
}

// Watermark implements operator.WatermarkHolder: a final result is as far behind as allow_late.
func (in *instance) Watermark() event.Time {
	if in.ctx.Final {
		return event.MaxTime
	}
	return in.ctx.Watermark.Add(-in.allowLate)
}

// Horizon implements operator.HorizonHolder. What is left over in a count window has the time
// of its latest event, which is a ttl behind or, at the end of a finite input, any time.
func (in *instance) Horizon() event.Time {
	switch {
	case in.settings.Count == 0 || in.ctx.Horizon == event.MaxTime:
		return event.MaxTime
	case in.settings.TTL > 0:
		return in.ctx.Horizon.Add(-in.settings.TTL)
	case in.live:
		return event.MaxTime
	}
	return event.NoTime
}

// closesAt returns the watermark at which a window is done with.
func (in *instance) closesAt(w span) event.Time { return w.end.Add(in.allowLate) }

// membersOf returns the aggregates of a window that is one bucket. They are valid until the next.
func (in *instance) membersOf(key, name []byte, w span) []byte {
	in.members = in.buckets.AppendMembers(append(in.members[:0], '{'), key, name, w.end)
	return in.members[1:]
}
