package step

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// Timer calls a handler for a key at a time, with a payload. Use struct{} for none.
// A key can have it set for many times at once, and for each of them only once.
//
// When input ends, all but cleanup timers fire, in order. So that this ends too, a chain of
// timers that set timers is then cut off once it is past the last event by as many
// links as the step has Timers.
type Timer[P any] struct{ timer *host.Timer }

// NewTimer declares a timer in event time. It fires when the key's watermark has
// reached its time.
func NewTimer[P any](s *Setup, name string, fire func(c Context, payload P) error) Timer[P] {
	return newTimer(s, name, host.ByWatermark, fire)
}

// NewWallTimer declares a timer on the wall clock. One whose time passes while the
// pipeline is stopped fires when it starts.
func NewWallTimer[P any](s *Setup, name string, fire func(c Context, payload P) error) Timer[P] {
	return newTimer(s, name, host.ByWall, fire)
}

// NewCleanupTimer declares a timer for letting state go. It fires when the key's
// [Context.Horizon] has reached its time, so neither silence nor the end of input fires it.
// A step that has one is not given events that are behind the horizon: they go where their
// input's late says, or else are bad events.
func NewCleanupTimer[P any](s *Setup, name string, fire func(c Context, payload P) error) Timer[P] {
	return newTimer(s, name, host.ByHorizon, fire)
}

func newTimer[P any](s *Setup, name string, clock host.Clock, fire func(c Context, payload P) error) Timer[P] {
	timer := &host.Timer{Name: name, Clock: clock, Fire: withPayload(name, fire)}
	s.plan.AddTimer(timer)
	return Timer[P]{timer}
}

// Set sets the timer for a time, or replaces the payload that it has for it.
func (t Timer[P]) Set(c Context, at time.Time, payload P) {
	c.call.Task.SetTimer(t.timer, event.TimeOf(at), encode(c, t.timer.Name, payload))
}

// Delete undoes Set for a time. It does nothing if the timer is not set for it.
func (t Timer[P]) Delete(c Context, at time.Time) { c.call.Task.DeleteTimer(t.timer, event.TimeOf(at)) }

func withPayload[P any](name string, handle func(Context, P) error) host.Handler {
	return func(call *host.Call) error {
		payload, ok := decode[P](Context{call}, name, call.Payload)
		if !ok {
			return nil // decode has failed the call
		}
		return handle(Context{call}, payload)
	}
}
