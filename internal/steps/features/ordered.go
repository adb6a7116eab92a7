package features

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// With ordered, each event waits as a timer of its key, at its own time. So events
// leave by time, then by key, and then by arrival, and follow their keys into other tasks.
//
//	tag      'w', and its ticket as 8 bytes
//	payload  whether it was past late_limit, as 1 byte, and the stored event
const waitingTag = 'w'

func isWaiting(tag []byte) bool { return len(tag) > 0 && tag[0] == waitingTag }

// waiting is what an instance knows of the events that wait for the watermark.
type waiting struct {
	enabled bool // otherwise they are from before an edit
	count   int64
	ticket  *mark

	// released is for the event that Advance has emitted and Process has yet to take.
	released    arrival
	hasReleased bool

	restorer     event.Restorer
	tag, payload []byte
	countUp      func()
	countDown    func()
}

func (in *instance) openWaiting() {
	if in.ctx.Trial {
		return
	}
	w := &in.waiting
	w.enabled = in.settings.Ordered && in.env.Finite == nil // a finite run misses no straggler anyway
	w.ticket = loadMark(in.space.Local(), ticketMark, 0)
	w.countUp = func() { w.count++ }
	w.countDown = func() { w.count-- }
	if w.ticket.isSet() {
		w.count = countWaiting(in.space)
	}
}

func countWaiting(space *state.Space) (count int64) {
	for timer := range space.Entries(state.TimerEntry) {
		if isWaiting(timer.Piece) {
			count++
		}
	}
	return count
}

// Export lets savepoints count the events that wait.
var Export = operator.Export{CountParked: func(space *state.Space) (int64, error) { return countWaiting(space), nil }}

// mustWait is false of an event that no watermark would ever pass.
func (in *instance) mustWait(e *event.Event) bool {
	return in.waiting.enabled && e.Time != event.NoTime && !operator.FarFuture(e.Time, in.ctx.Now)
}

// wait keeps an event back. One that is late is due at once.
func (in *instance) wait(e *event.Event, key []byte, a arrival) {
	w := &in.waiting
	w.ticket.at = max(w.ticket.at, 0) + 1
	w.tag = wire.AppendOrdered(append(w.tag[:0], waitingTag), w.ticket.at)
	w.payload = e.AppendStored(appendFlag(w.payload[:0], a.pastLimit))
	in.clock.Set(a.at, key, w.tag, w.payload)
	w.count++
	in.ctx.Store.OnRollback(w.countDown)
	e.Fate = event.Dropped
}

// release emits an event as held, so that it counts only if it does not fail further on.
func (in *instance) release(due *keyclock.Due, out *event.Batch) error {
	w := &in.waiting
	pastLimit, stored := cutFlag(due.Payload)
	e := out.Add()
	if err := w.restorer.Restore(e, stored); err != nil {
		e.Fate = event.Dropped
		return err
	}
	w.count--
	in.ctx.Store.OnRollback(w.countUp)
	if err := in.hold(e, in.ctx.Tables.Lookup); err != nil {
		e.Fail(err)
	}
	// The horizon may have leapt past this event and those behind it.
	w.released = arrival{at: due.At, horizon: min(in.clock.Horizon(due.Key), due.At), pastLimit: pastLimit}
	w.hasReleased = e.Fate == event.Held
	return nil
}

func (w *waiting) takeReleased() (a arrival, ok bool) {
	ok = w.hasReleased
	w.hasReleased = false
	return w.released, ok
}

// orderer is an instance in which events may wait for the watermark.
type orderer struct{ *instance }

// Parked implements operator.Buffer.
func (o orderer) Parked() int64 { return o.waiting.count }

// Full implements operator.Buffer. It is input that moves the watermark, so a pause
// would drain nothing. The events are on disk, and span no more than the lateness.
func (orderer) Full() bool { return false }

// Watermark implements operator.Buffer.
func (o orderer) Watermark() event.Time {
	if o.waiting.count == 0 {
		return event.MaxTime
	}
	if !o.perKey {
		return o.ctx.Watermark
	}
	first, ok := o.clock.Peek(event.MaxTime)
	if !ok {
		return event.MaxTime
	}
	return first.At
}
