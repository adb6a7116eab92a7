package event

import "slices"

// This file serves expressions that arrive while a pipeline runs, and name fields
// that its sealed layout lacks. They are compiled for a wider copy of the layout,
// and read a mirror of each event, which finds all their fields in one pass.

// Sealed reports whether a batch has been made with the layout.
func (l *Layout) Sealed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sealed
}

// Len returns the number of names in the layout.
func (l *Layout) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.names)
}

// Clone returns a copy that is not sealed. The paths of l so far are its paths too.
func (l *Layout) Clone() *Layout {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &Layout{Zones: l.Zones, Records: l.Records, Functions: l.Functions, names: slices.Clone(l.names), labels: slices.Clone(l.labels), nested: l.nested}
}

// Mirror adds an event that reads as e does now. The batch's layout must have
// grown from a clone of e's.
func (b *Batch) Mirror(e *Event) *Event {
	m := b.Add()
	if e.draft != nil {
		m.reload(e.derivedJSON())
	} else {
		m.reload(e.raw)
		copy(m.values, e.values)
		m.added = append(m.added, e.added...)
		m.replaced = e.replaced
		m.verbatim = 0
	}
	m.Time = e.Time
	m.Input = e.Input
	m.Place = e.Place
	m.Hidden = e.Hidden
	m.Message = e.Message
	return m
}

// Size returns about how many bytes the event's text has.
func (e *Event) Size() int {
	if e.draft != nil {
		return e.draft.sizeBytes
	}
	size := len(e.raw)
	for _, slot := range e.added {
		size += len(e.values[slot])
	}
	return size
}
