package event

import "example.com/garnish/internal/base/prefetch"

// warmBytes is as much of an event's text as is worth fetching ahead.
const warmBytes = 256

// Ahead returns the event that comes so many after e in its batch, or nil.
func (e *Event) Ahead(count int) *Event {
	for ; count > 0 && e != nil; count-- {
		e = e.next
	}
	return e
}

// Warm has the processor fetch what the event points to, which another core may
// have written. Call it for each event of a batch in turn, ahead of its use.
func (e *Event) Warm() {
	prefetch.Value(e.next)
	prefetch.Slice(e.Note)
	prefetch.Slice(e.values)
	prefetch.Slice(e.added)
	prefetch.Slice(e.raw[:min(len(e.raw), warmBytes)])
}
