package step

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// Window is one of a key's windows.
type Window struct {
	Start, End time.Time // End is excluded
	Len        int       // how many values it holds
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
	// Trigger, if set, is asked each time that a value has been added to a window.
	Trigger func(c Context, w Window, added T) Action
	// Apply is the window's function. It gets the values in order of time when the
	// watermark reaches the window's end, and whenever the window is fired before
	// that, but never for an empty window. What it emits has a time inside the
	// window. Other state of the step's is its to use, and outlives the window.
	Apply func(c Context, w Window, values iter.Seq[T]) error
}

// Windows is state that keeps each key's values for as long as any window over
// them is open. A value is stored once, however many those are.
type Windows[T any] struct {
	how    Windowing[T]
	values Map[string, T]     // by time, and then by number
	open   Map[int64, extent] // by end
	added  Value[int64]       // the number of the last value
	ends   Timer[struct{}]
}

// extent is an open window, less its end.
type extent struct {
	Start  event.Time
	Len    int
	Purged int64 `json:",omitempty"` // values up to this number are only there for other windows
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
	ws := &Windows[T]{
		how: how, values: NewMap[string, T](s, name+" values"),
		open: NewMap[int64, extent](s, name+" windows"), added: NewValue[int64](s, name+" added"),
	}
	ws.ends = NewTimer(s, name+" ends", ws.close)
	return ws, nil
}

// Add adds a value, at the handler's time, to each window over that time that is
// still open. If there is none, it is late, and Add returns false.
func (ws *Windows[T]) Add(c Context, value T) bool {
	ends := ws.widen(c)
	if len(ends) == 0 {
		return false
	}
	number, _ := ws.added.Get(c)
	ws.added.Set(c, number+1)
	ws.values.Set(c, placeOf(c.call.Time, number+1), value)
	if ws.how.Trigger != nil {
		for _, end := range ends {
			if w, ok := ws.open.Get(c, int64(end)); ok {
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
	if w, end, ok := ws.firstAfter(c, event.TimeOf(after)); ok {
		ws.act(c, w, end, action)
	}
}

func (ws *Windows[T]) firstAfter(c Context, at event.Time) (w extent, end event.Time, ok bool) {
	for end, w := range ws.open.From(c, int64(at.Add(1))) {
		return w, event.Time(end), true
	}
	return w, 0, false
}

// widen counts a value in its windows, and returns their ends.
func (ws *Windows[T]) widen(c Context) (ends []event.Time) {
	at := c.call.Time
	if reach := max(ws.how.Size, ws.how.Gap); at.Add(-reach) == event.MinTime || at.Add(reach) == event.MaxTime {
		return nil
	}
	if ws.how.Gap > 0 {
		return ws.mergeSessions(c, at)
	}
	every := event.Time(ws.how.Every)
	for start := at - (at%every+every)%every; start.Add(ws.how.Size) > max(at, c.call.Watermark); start -= every {
		end := start.Add(ws.how.Size)
		w, found := ws.open.Get(c, int64(end))
		if !found {
			ws.ends.Set(c, end.Std(), struct{}{})
		}
		ws.open.Set(c, int64(end), extent{Start: start, Len: w.Len + 1, Purged: w.Purged})
		ends = append(ends, end)
	}
	slices.Reverse(ends)
	return ends
}

func (ws *Windows[T]) mergeSessions(c Context, at event.Time) (ends []event.Time) {
	merged := extent{Start: at, Len: 1}
	end := at.Add(ws.how.Gap)
	for w, until, ok := ws.firstAfter(c, at); ok && w.Start < at.Add(ws.how.Gap); w, until, ok = ws.firstAfter(c, until) {
		merged.Start = min(merged.Start, w.Start)
		merged.Len += w.Len
		end = max(end, until)
		ends = append(ends, until)
	}
	if end <= c.call.Watermark {
		return nil
	}
	for _, until := range ends {
		ws.open.Delete(c, int64(until))
		ws.ends.Delete(c, until.Std())
	}
	ws.open.Set(c, int64(end), merged)
	ws.ends.Set(c, end.Std(), struct{}{})
	return append(ends[:0], end)
}

func (ws *Windows[T]) act(c Context, w extent, end event.Time, action Action) {
	if action&Fire != 0 && w.Len > 0 {
		at := c.call.Time
		c.call.Time = end - 1
		c.call.Fail(ws.how.Apply(c, w.until(end), ws.valuesOf(c, w, end)))
		c.call.Time = at
	}
	if action&Purge != 0 {
		w.Len = 0
		if ws.how.Every < ws.how.Size {
			w.Purged, _ = ws.added.Get(c)
		} else {
			ws.discard(c, w.Start, end)
		}
		ws.open.Set(c, int64(end), w)
	}
}

func (ws *Windows[T]) close(c Context, _ struct{}) error {
	end := c.call.Time
	w, open := ws.open.Get(c, int64(end))
	if !open {
		return nil
	}
	ws.act(c, w, end, Fire)
	ws.open.Delete(c, int64(end))
	if next, _, ok := ws.firstAfter(c, end); ok {
		end = min(end, next.Start)
	} else {
		ws.added.Clear(c)
	}
	ws.discard(c, w.Start, end)
	return nil
}

func (ws *Windows[T]) valuesOf(c Context, w extent, end event.Time) iter.Seq[T] {
	limit := placeOf(end, 0)
	purged := placeOf(0, w.Purged)[placeDigits:]
	return func(yield func(T) bool) {
		for place, value := range ws.values.From(c, placeOf(w.Start, 0)) {
			if place >= limit || place[placeDigits:] > purged && !yield(value) {
				return
			}
		}
	}
}

func (ws *Windows[T]) discard(c Context, from, to event.Time) {
	limit := placeOf(to, 0)
	for place := range ws.values.From(c, placeOf(from, 0)) {
		if place >= limit {
			return
		}
		ws.values.Delete(c, place)
	}
}

func (w extent) until(end event.Time) Window { return Window{w.Start.Std(), end.Std(), w.Len} }

// placeDigits is the length of each half of a place.
const placeDigits = 16

// placeOf returns a text that sorts by time and then by number.
func placeOf(at event.Time, number int64) string {
	return fmt.Sprintf("%0*x%0*x", placeDigits, uint64(at^math.MinInt64), placeDigits, number)
}
