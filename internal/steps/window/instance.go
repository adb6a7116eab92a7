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

// kind is one way to cut a key's events into windows.
type kind interface {
	// add takes an event in, unless it is too late.
	add(a *arrival) (taken bool)
	// fire handles one of the kind's timers.
	fire(due *keyclock.Due)
	// preview emits the result so far of the key's first window that has events in
	// changed and ends after the watermark, and returns that window's end.
	preview(key, fields []byte, changed span, watermark event.Time) (end event.Time, ok bool)
	// describe appends what is kept for a key, as objects in an open array.
	describe(dst, key []byte) []byte
}

// arrival is an event as a kind sees it.
type arrival struct {
	keyclock.Visit
	event         *event.Event
	key, operands []byte
}

// instance is the step within one task. All that it remembers is in the store,
// or buffered on its way there.
type instance struct {
	*Window
	emitter
	names
	ctx       *operator.Context
	space     *state.Space
	clock     *keyclock.Clock
	buckets   *aggregate.Buckets
	kind      kind
	buffered  *buffered     // the kind, if it is one
	previews  *state.Timers // nil without early
	discards  *state.Timers // nil unless buckets keep values
	allowLate time.Duration
	live      bool
	// Outside these times, a window's bounds could not be held.
	earliest, latest event.Time

	arrival arrival
	stored  []byte
}

// Open implements operator.Stateful.
func (w *Window) Open(ctx *operator.Context) (operator.Instance, error) {
	s, keeping := w.settings, w.settings.Keeping
	margin := time.Duration(event.Time(w.reach()).Add(3 * day))
	if keeping.TTL > 0 && s.Count == 0 {
		keeping.TTL = max(keeping.TTL, margin-2*day) // a key's last window closes first
	}
	in := &instance{
		Window: w, emitter: newEmitter(w, ctx), names: names{scheme: w.scheme()}, ctx: ctx, space: ctx.Space,
		clock: keyclock.NewClock(ctx, w.pipeline, keeping), buckets: aggregate.NewBuckets(w.aggregates, ctx.Space),
		live: config.Live(w.pipeline), allowLate: s.AllowLate, earliest: event.MinTime.Add(margin), latest: event.MaxTime.Add(-margin),
	}
	if s.Early > 0 {
		in.previews = ctx.Space.Timers(previewQueue)
	}
	if !w.aggregates.Small() {
		in.discards = ctx.Space.Timers(discardQueue)
	}
	switch {
	case s.Slide != nil:
		in.kind = newSliding(in)
	case s.Session > 0:
		in.kind = &sessions{instance: in, gap: s.Session}
	case s.Count > 0:
		in.kind = &counting{instance: in}
	default:
		t := &tumbling{instance: in, grid: newGrid(s.Tumble, s.Tumble, w.zone)}
		in.kind = t
		if !w.marksFinal() && !config.PerKey(keeping) && keeping.TTL == 0 && len(w.aggregates) > 0 && w.aggregates.Small() {
			in.buffered = newBuffered(t)
			in.kind = in.buffered
		}
	}
	return in, in.checkScheme()
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	a := &in.arrival
	a.key, a.operands, _ = event.CutSized(e.Note)
	a.event, a.Visit = e, in.clock.Enter(a.key, e)
	in.follow(e)
	switch {
	case in.earliest <= a.Time && a.Time <= in.latest && in.kind.add(a):
		e.Fate = event.Dropped
		if in.previews != nil {
			in.noteChange(a)
		}
		return
	case in.lateOutput >= 0:
		e.Route(in.lateOutput)
	default:
		e.Fate = event.Dropped
	}
	in.late.Add(1)
}

// Advance implements operator.Instance.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	in.fill(out)
	if in.discards != nil && in.discardNext() || in.previews != nil && in.previewNext() || in.buffered != nil && in.buffered.closeNext() {
		return true, nil
	}
	due, worked := in.clock.Next()
	switch {
	case due == nil:
	case !due.Expired && due.Tag[0] == earlyTag:
		in.hastenPreview(due)
	case !due.Expired || in.settings.Count > 0:
		in.kind.fire(due)
	}
	return worked, nil
}

// Flush implements operator.Flusher.
func (in *instance) Flush() {
	if in.buffered != nil {
		in.buffered.flush()
	}
}

// Watermark implements step.WatermarkHolder: a final result is as far behind as allow_late.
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
	in.emit(in.buckets.AppendMembers(in.begin(fields, w), key, name), w.end-1, final)
}

func (in *instance) describeBucket(dst, key, name []byte, w span) []byte {
	return append(in.buckets.AppendMembers(in.appendBounds(append(event.AppendComma(dst), '{'), w), key, name), '}')
}

// Describe implements operator.Describer.
func (in *instance) Describe(key []byte) []byte {
	in.Flush()
	opening := `{"windows":[`
	if in.settings.Slide != nil {
		opening = `{"panes":[`
	}
	if text := in.kind.describe([]byte(opening), key); len(text) > len(opening) {
		return append(text, "]}"...)
	}
	return nil
}
