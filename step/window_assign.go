package step

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// This file puts values into their windows, and takes them out again.

func (ws *Windows[T]) firstAfter(c Context, at event.Time) (w extent, end event.Time, ok bool) {
	for end, w := range ws.extents.From(c, int64(at.Add(1))) {
		return w, event.Time(end), true
	}
	return w, 0, false
}

// tooLate reports whether a window over the handler's time may have been freed.
func (ws *Windows[T]) tooLate(c Context) bool {
	at := c.call.Time
	freed := c.call.Horizon
	if !c.call.Task.Revisable() {
		freed = c.call.Watermark
	}
	reach := max(ws.how.Size, ws.how.Gap)
	switch {
	case at.Add(-reach) == event.MinTime || at.Add(reach) == event.MaxTime:
		return true
	case at >= freed:
		return false
	case ws.how.Gap > 0:
		w, _, ok := ws.firstAfter(c, at)
		return !ok || w.Start > at
	}
	return ws.endsOver(at)[0] <= freed
}

// endsOver returns the ends of the tumbling or sliding windows over a time, in order.
func (ws *Windows[T]) endsOver(at event.Time) (ends []event.Time) {
	every := event.Time(ws.how.Every)
	for start := at - (at%every+every)%every; start.Add(ws.how.Size) > at; start -= every {
		ends = append(ends, start.Add(ws.how.Size))
	}
	slices.Reverse(ends)
	return ends
}

// widen counts a value in its windows, and returns their ends.
func (ws *Windows[T]) widen(c Context, at event.Time) (ends []event.Time) {
	if ws.how.Gap > 0 {
		return append(ends, ws.mergeSessions(c, at))
	}
	ends = ws.endsOver(at)
	for _, end := range ends {
		w, found := ws.extents.Get(c, int64(end))
		if !found {
			w = extent{Start: end.Add(-ws.how.Size), Closed: true, Input: c.call.Input}
		}
		w.Len++
		ws.reopen(c, w, end)
	}
	return ends
}

// reopen stores a window that has changed, and sees to it that it is applied.
func (ws *Windows[T]) reopen(c Context, w extent, end event.Time) {
	switch {
	case !w.Closed:
	case end > c.call.Watermark:
		ws.ends.Set(c, end.Std(), struct{}{})
	default:
		ws.revises.Set(c, end.Std(), struct{}{})
	}
	w.Closed = false
	ws.extents.Set(c, int64(end), w)
}

// mergeSessions counts a value in a session, and returns that one's end.
func (ws *Windows[T]) mergeSessions(c Context, at event.Time) event.Time {
	merged := extent{Start: at, Len: 1, Closed: true, Input: c.call.Input}
	reach := at.Add(ws.how.Gap)
	end := reach
	var result host.Result
	for w, until, ok := ws.firstAfter(c, at); ok && w.Start < reach; w, until, ok = ws.firstAfter(c, until) {
		if w.Start <= at && until >= reach {
			w.Len++
			ws.reopen(c, w, until)
			return until
		}
		if w.Start <= at && w.Emitted { // the merged session starts where this does, and so revises it
			result, _ = ws.results.Get(c, int64(until))
			ws.results.Delete(c, int64(until))
			merged.Emitted, w.Emitted = true, false
		}
		merged.Start = min(merged.Start, w.Start)
		merged.Len += w.Len
		end = max(end, until)
		ws.dissolve(c, w, until)
	}
	if merged.Emitted {
		ws.results.Set(c, int64(end), result)
	}
	ws.reopen(c, merged, end)
	return end
}

// dissolve deletes a session and its result, but not its values. Any timers for
// revisions and cleanups stay, and find nothing to do.
func (ws *Windows[T]) dissolve(c Context, w extent, end event.Time) {
	ws.extents.Delete(c, int64(end))
	ws.ends.Delete(c, end.Std())
	if w.Emitted {
		result, _ := ws.results.Get(c, int64(end))
		c.call.Task.Revise(result, func() {})
		ws.results.Delete(c, int64(end))
	}
}

// remove takes a value at the handler's time out of its windows.
func (ws *Windows[T]) remove(c Context, value T) {
	trial := c.call.Trial
	c.call.Trial = false
	defer func() { c.call.Trial = trial }()
	at := c.call.Time
	place := ws.find(c, value)
	if place == "" {
		return
	}
	ws.values.Delete(c, place)
	if ws.how.Gap > 0 {
		ws.cutSession(c, at)
		return
	}
	for _, end := range ws.endsOver(at) {
		if w, found := ws.extents.Get(c, int64(end)); found && w.holds(place) {
			w.Len--
			ws.reopen(c, w, end)
		}
	}
}

// find returns the place of an equal value at the handler's time, or "". If only one has that
// time it is taken to be the one, since a table or state that went into it may have changed.
func (ws *Windows[T]) find(c Context, value T) (place string) {
	want := bytes.Clone(encode(c, ws.values.declared.Name, value))
	limit := placeOf(c.call.Time+1, 0)
	count := 0
	for subkey, stored := range ws.values.elements(c, []byte(placeOf(c.call.Time, 0))) {
		if string(subkey) >= limit {
			break
		}
		place = string(subkey)
		if bytes.Equal(stored, want) {
			return place
		}
		count++
	}
	if count > 1 {
		return ""
	}
	return place
}

// cutSession makes sessions afresh of what is left of the one over a time.
func (ws *Windows[T]) cutSession(c Context, at event.Time) {
	w, end, ok := ws.firstAfter(c, at)
	if !ok {
		return
	}
	ws.dissolve(c, w, end)
	limit := placeOf(end, 0)
	for place := range ws.values.From(c, placeOf(w.Start, 0)) {
		if place >= limit {
			return
		}
		ws.mergeSessions(c, timeOf(place))
	}
}
