package step

import (
	"cmp"
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// This file calls the function of a window, and lets windows go.

func (ws *Windows[T]) act(c Context, w extent, end event.Time, action Action) {
	if action&Fire != 0 {
		ws.apply(c, w, end, 0)
	}
	if action&Purge != 0 {
		w.Len = 0
		if ws.how.Every < ws.how.Size {
			w.Purged, _ = ws.added.Get(c)
		} else {
			ws.discard(c, w.Start, end)
		}
		ws.extents.Set(c, int64(end), w)
	}
}

func (ws *Windows[T]) apply(c Context, w extent, end event.Time, revision int) {
	if w.Len == 0 {
		return
	}
	window := w.until(end)
	window.Revision = revision
	at, input := c.call.Time, c.call.Input
	c.call.Time, c.call.Input = end-1, cmp.Or(w.Input, input)
	c.call.Fail(ws.how.Apply(c, window, ws.valuesOf(c, w, end)))
	c.call.Time, c.call.Input = at, input
}

// close applies the window that ends at the handler's time, if it has changed.
func (ws *Windows[T]) close(c Context, _ struct{}) error {
	end := c.call.Time
	w, found := ws.extents.Get(c, int64(end))
	if !found || w.Closed {
		return nil
	}
	if !c.call.Task.Revisable() || c.call.Horizon == event.MaxTime && !w.Emitted {
		ws.apply(c, w, end, 0)
		ws.forget(c, w, end)
		return nil
	}
	var result host.Result
	if w.Emitted {
		result, _ = ws.results.Get(c, int64(end))
	}
	result = c.call.Task.Revise(result, func() { ws.apply(c, w, end, result.Next) })
	if w, found = ws.extents.Get(c, int64(end)); !found { // Apply has cleared the key
		return nil
	}
	w.Closed = true
	w.Emitted = result.Next > 0
	ws.extents.Set(c, int64(end), w)
	if w.Emitted {
		ws.results.Set(c, int64(end), result)
	}
	ws.frees.Set(c, end.Std(), struct{}{})
	return nil
}

// free lets go of the window that ends at the handler's time, after any revision that it owes.
func (ws *Windows[T]) free(c Context, _ struct{}) error {
	err := ws.close(c, struct{}{})
	if w, found := ws.extents.Get(c, int64(c.call.Time)); found {
		ws.forget(c, w, c.call.Time)
	}
	return err
}

// forget removes a window, and the values that no other is over.
func (ws *Windows[T]) forget(c Context, w extent, end event.Time) {
	ws.extents.Delete(c, int64(end))
	if w.Emitted {
		ws.results.Delete(c, int64(end))
	}
	from, to := w.Start, end
	next, until, ok := ws.firstAfter(c, w.Start)
	if !ok {
		ws.discard(c, from, to)
		if ws.extents.Len(c) == 0 {
			ws.added.Clear(c)
		}
		return
	}
	for ok && until < end { // an earlier window that still owes a revision
		from = until
		next, until, ok = ws.firstAfter(c, until)
	}
	if ok {
		to = min(to, next.Start)
	}
	ws.discard(c, from, to)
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
