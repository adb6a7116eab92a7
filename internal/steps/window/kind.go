package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/keyclock"
)

// kind is one way to cut a key's events into windows: Flink's window assigner and trigger in one.
type kind interface {
	// warm announces an event that is a few places ahead.
	warm(key []byte, at event.Time)
	// add takes an event in, unless it is too late.
	add(a *arrival) verdict
	// retract takes an event out again, if it is there.
	retract(a *arrival)
	// fire handles one of the kind's timers.
	fire(due *keyclock.Due)
	// revise handles what the kind has gathered.
	revise(revision state.Timer)
	// expire lets go of a window whose end the horizon has passed. Its ID is its
	// start, unless it is a count window.
	expire(key []byte, id, end event.Time)
	// preview emits the result so far of the key's first window that has events in
	// changed and ends after the watermark, and returns that window's end.
	preview(key []byte, l label, changed span, watermark event.Time) (end event.Time, ok bool)
	// describe appends the windows that are kept for a key, as objects with commas between them.
	describe(dst, key []byte) []byte
}

// arrival is an event as a kind sees it. It is valid only during the call that it is given to.
type arrival struct {
	aggregate.Entry
	event *event.Event
	key   []byte
	// watermark and horizon are what the event is judged by.
	watermark, horizon event.Time
	// closed is the watermark that closes the key's windows. It is before the event's
	// own if another partition is behind.
	closed event.Time
}

// verdict is how an event stands to its windows.
type verdict uint8

const (
	onTime  verdict = iota
	late            // it counts all the same
	tooLate         // it counts in none
)

// judge gives the verdict on an event for one window.
func (in *instance) judge(a *arrival, w span) verdict {
	switch {
	case in.revises && w.end <= a.horizon:
		return tooLate
	case in.closesAt(w) > a.watermark:
		return onTime
	case in.revises:
		return late
	}
	return tooLate
}

func newKind(in *instance) kind {
	settings := in.settings
	switch {
	case settings.Slide != nil:
		return newSliding(in)
	case settings.Session > 0:
		return &sessions{instance: in, gap: settings.Session}
	case settings.Count > 0:
		return &counting{instance: in}
	}
	return &tumbling{instance: in, grid: newGrid(settings.Tumble, settings.Tumble, settings.Offset, in.zone)}
}
