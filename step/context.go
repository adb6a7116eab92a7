package step

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// Context is what a handler sees of its key and of time. State and timers that
// are given it act on that key. It is valid until the handler returns.
type Context struct{ call *host.Call }

// Key returns the key as text, with ", " between the parts of a composite one.
// Keys compare by value, so 42, 42.0 and "42" are all "42".
func (c Context) Key() string { return event.KeyString(c.call.Task.Key()) }

// KeyParts returns the text of each of the key's fields.
func (c Context) KeyParts() (parts []string) {
	for part := range event.KeyParts(c.call.Task.Key()) {
		parts = append(parts, string(part))
	}
	return parts
}

// Time returns the event time that the handler acts at: its event's or its
// timer's, or else the watermark. Where events have no time, it is the wall clock.
func (c Context) Time() time.Time { return c.call.Time.Std() }

// Watermark returns the time before which the key's events are late, or the zero
// time if none can be yet.
func (c Context) Watermark() time.Time { return timeOrZero(c.call.Watermark) }

// Horizon returns the time before which the key's events are past late_limit, or the
// zero time if none can be yet. State that only such an event could need may go.
func (c Context) Horizon() time.Time { return timeOrZero(c.call.Horizon) }

// Latest returns the greatest time of the key's events before this call, which its ttl
// counts from. It is the zero time if there was none, or if the step has no ttl.
func (c Context) Latest() time.Time { return timeOrZero(c.call.Latest) }

func timeOrZero(at event.Time) time.Time {
	if at == event.NoTime {
		return time.Time{}
	}
	return at.Std()
}

// Now returns the wall clock. Use it in place of time.Now, so that tests can move it.
func (c Context) Now() time.Time { return c.call.Task.Now().Std() }

// Emit makes a new event of v, which is an [Event] or encodes as a JSON object.
// It has the handler's time, and follows the handler's own event down the chain.
func (c Context) Emit(v any) Event {
	return Event{c.call, c.call.Task.Emit(marshalValid(c.call, "emit", v))}
}

// ClearKey removes all of the key's state. Its timers stay set.
func (c Context) ClearKey() { c.call.Task.ClearKey() }
