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
// late events, early results and the order of due work.
//
// All that it remembers is in the store, or in buffers that Flush moves there.
type instance struct {
	*Window
	emitter
	names
	ctx     *operator.Context
	space   *state.Space
	clock   *keyclock.Clock
	buckets *aggregate.Buckets

	kind     kind
	buffered *buffered     // the kind, if it is that one
	previews *state.Timers // keys that are owed early results; nil without early
	discards *state.Timers // closed windows still to be deleted; nil unless buckets keep values

	allowLate time.Duration
	live      bool // early results also go by the wall clock
	// Outside these times, a window's bounds would overflow.
	earliest, latest event.Time

	// These are reused, so that an event allocates nothing.
	arrival arrival
	stored  []byte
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
		buckets:   aggregate.NewBuckets(w.aggregates, ctx.Space),
		allowLate: w.settings.AllowLate,
		live:      config.Live(w.env.Pipeline),
		earliest:  event.MinTime.Add(margin),
		latest:    event.MaxTime.Add(-margin),
	}
	if w.settings.Early > 0 {
		in.previews = ctx.Space.Timers(previewQueue)
	}
	if !w.aggregates.Small() {
		in.discards = ctx.Space.Timers(discardQueue)
	}
	in.kind = newKind(in)
	in.buffered, _ = in.kind.(*buffered)
	return in, in.checkScheme()
}

// Process implements operator.Instance. An event ends in its windows, unless it is late.
func (in *instance) Process(e *event.Event) {
	a := &in.arrival
	a.event = e
	a.key, a.operands, _ = event.CutSized(e.Note)
	a.Visit = in.clock.Enter(a.key, e)
	if a.Time < in.earliest || a.Time > in.latest {
		in.rejectLate(e)
		return
	}
	in.emitAfter(e)
	taken := in.kind.add(a)
	if !taken {
		in.rejectLate(e)
		return
	}
	e.Fate = event.Dropped
	if in.previews != nil {
		in.noteChange(a)
	}
}

// rejectLate sends an event that no window takes to the late output, or drops it.
func (in *instance) rejectLate(e *event.Event) {
	in.late.Add(1)
	if in.lateOutput >= 0 {
		e.Route(in.lateOutput)
	} else {
		e.Fate = event.Dropped
	}
}

// Advance implements operator.Instance. The order matters: what an earlier call left
// half done comes first, and buffered windows give way only to timers that precede them.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	in.emitInto(out)
	if in.discards != nil {
		worked = in.discardNext()
	}
	if !worked && in.previews != nil {
		worked = in.previewNext()
	}
	if !worked && in.buffered != nil {
		worked = in.buffered.closeNext()
	}
	if worked {
		return true, nil
	}
	due, worked := in.clock.Next()
	if due != nil {
		in.onTimer(due)
	}
	return worked, nil
}

func (in *instance) onTimer(due *keyclock.Due) {
	switch {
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

// Flush implements operator.Flusher.
func (in *instance) Flush() {
	if in.buffered != nil {
		in.buffered.flush()
	}
}

// Watermark implements operator.WatermarkHolder: a final result is as far behind as allow_late.
func (in *instance) Watermark() event.Time {
	if in.ctx.Final {
		return event.MaxTime
	}
	return in.ctx.Watermark.Add(-in.allowLate)
}

// closesAt returns the watermark at which a window is done with.
func (in *instance) closesAt(w span) event.Time { return w.end.Add(in.allowLate) }

// emitBucket emits the result of a window that is one bucket.
func (in *instance) emitBucket(key, name, fields []byte, w span, final bool) {
	text := in.begin(fields, w)
	text = in.buckets.AppendMembers(text, key, name)
	in.emit(text, w.end-1, final)
}
