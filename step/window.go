package step

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"iter"
	"math"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// Window is one of a key's windows.
type Window struct {
	Start, End time.Time // End is excluded
	Len        int       // how many values it holds
	Revision   int       // 0, or how many results late values have replaced with this one
}

// Action is what a trigger has done to a window. Fire and Purge may be combined.
type Action uint8

// The actions.
const (
	Continue Action = 0
	Fire     Action = 1 // call the window's function
	Purge    Action = 2 // and then forget its values
)

// Windowing says how values are cut into windows, and what is done with each.
type Windowing[T any] struct {
	// Size is the length of a window. One starts at each multiple of Every since
	// 1970; by default that is Size.
	Size, Every time.Duration
	// Gap, in place of Size, makes sessions that end after so long with no value.
	Gap time.Duration
	// Trigger, if set, is asked each time that a value has been added to a window
	// that has not yet emitted anything at its end.
	Trigger func(c Context, w Window, added T) Action
	// Apply is the window's function. It gets the values in order of time when the
	// watermark reaches the window's end, and whenever the window is fired before
	// that, but never for an empty window. What it emits has a time inside the
	// window. Other state of the step's is its to use, and outlives the window.
	//
	// After late values it is called again, with all of the window's values, and what it
	// emits has _revision. If that is fewer events than before, or if a session's start
	// has moved, the earlier events are first emitted once more with _deleted: true.
	Apply func(c Context, w Window, values iter.Seq[T]) error
}

// Windows is state that keeps each key's values until every window over them is past
// late_limit. A value is stored once, however many those are. The step's ttl leaves it be.
type Windows[T any] struct {
	how     Windowing[T]
	values  Map[string, T]          // by time, and then by number
	extents Map[int64, extent]      // by end
	results Map[int64, host.Result] // likewise
	added   Value[int64]            // the number of the last value

	// A window that is not Closed has one of the first two set for its end. One that is has the last.
	ends, revises, frees Timer[struct{}]
}

// extent is a window, less its end.
type extent struct {
	Start   event.Time
	Len     int
	Purged  int64  `json:",omitempty"` // values up to this number are only there for other windows
	Closed  bool   `json:",omitempty"` // it has been applied at its end, and has not changed since
	Emitted bool   `json:",omitempty"` // it has a result
	Input   string `json:",omitempty"` // of its first value
}

// NewWindows declares Windows. Its error says that the windowing is wrong.
func NewWindows[T any](s *Setup, name string, how Windowing[T]) (*Windows[T], error) {
	if how.Every == 0 {
		how.Every = how.Size
	}
	switch {
	case how.Apply == nil:
		return nil, errors.New("windows need Apply, their function")
	case how.Gap < 0 || how.Every < 0 || how.Every > how.Size || (how.Size > 0) == (how.Gap > 0):
		return nil, errors.New("windows need either a Gap, or a Size that is not less than Every")
	}
	lasting := StateOption{func(declared *host.State) { declared.Lasting = true }}
	ws := &Windows[T]{
		how:     how,
		values:  NewMap[string, T](s, name+" values", lasting),
		extents: NewMap[int64, extent](s, name+" windows", lasting),
		results: NewMap[int64, host.Result](s, name+" results", lasting),
		added:   NewValue[int64](s, name+" added", lasting),
	}
	ws.ends = newTimer(s, name+" ends", host.ByWatermark, ws.close)
	ws.revises = newTimer(s, name+" revisions", host.ByRevisions, ws.close)
	ws.frees = newTimer(s, name+" cleanups", host.ByHorizonOfWindows, ws.free)
	s.plan.Revises()
	return ws, nil
}

// Add adds a value, at the handler's time, to each window over that time. If one of them
// is past late_limit, it adds nothing and returns false. Unless the handler then routes its
// event, that goes where its input's late says, or else is a bad event.
//
// For an event that is [Event.Retracted] it removes the value, and for one that is
// [Event.Provisional] it does nothing.
func (ws *Windows[T]) Add(c Context, value T) bool {
	if e := c.call.Event; e != nil && e.Change != event.Insert {
		if e.Change == event.Retraction && !ws.tooLate(c) {
			ws.remove(c, value)
		}
		return true
	}
	if ws.tooLate(c) {
		c.call.TooLate = true
		return false
	}
	ends := ws.widen(c, c.call.Time)
	number, _ := ws.added.Get(c)
	ws.added.Set(c, number+1)
	ws.values.Set(c, placeOf(c.call.Time, number+1), value)
	if ws.how.Trigger != nil {
		for _, end := range ends {
			if w, ok := ws.extents.Get(c, int64(end)); ok && !w.Emitted {
				ws.act(c, w, end, ws.how.Trigger(c, w.until(end), value))
			}
		}
	}
	return true
}

// Act acts on a window from outside its trigger, as from a timer of the step's
// own. The window is the key's first that is open and ends after a time; if there
// is none, nothing is done.
func (ws *Windows[T]) Act(c Context, after time.Time, action Action) {
	for end, w := range ws.extents.From(c, int64(event.TimeOf(after).Add(1))) {
		if !w.Closed && !w.Emitted {
			ws.act(c, w, event.Time(end), action)
			return
		}
	}
}

// holds reports whether a value that is within the window has not been purged from it.
func (w extent) holds(place string) bool {
	return place[placeDigits:] > placeOf(0, w.Purged)[placeDigits:]
}

func (w extent) until(end event.Time) Window {
	return Window{Start: w.Start.Std(), End: end.Std(), Len: w.Len}
}

// placeDigits is the length of each half of a place.
const placeDigits = 16

// placeOf returns a text that sorts by time and then by number.
func placeOf(at event.Time, number int64) string {
	var numbers [placeDigits]byte
	binary.BigEndian.PutUint64(numbers[:], uint64(at^math.MinInt64))
	binary.BigEndian.PutUint64(numbers[placeDigits/2:], uint64(number))
	return hex.EncodeToString(numbers[:])
}

// timeOf returns the time of a place.
func timeOf(place string) event.Time {
	bits, _ := strconv.ParseUint(place[:placeDigits], 16, 64) // placeOf wrote it
	return event.Time(bits) ^ math.MinInt64
}
