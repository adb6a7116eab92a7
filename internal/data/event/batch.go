package event

import "unsafe"

// Batch is an ordered list of events and the memory behind them. Events stay
// in the list whatever their fate, so that what each output receives does not
// depend on where batches end. One goroutine uses a batch at a time.
type Batch struct {
	Arena Arena

	layout      *Layout
	pool        []*Event // pool[:used] are in the list, or spare
	used        int
	usedBefore  int // the most that was used before a Reset, since the last Release
	spare       []*Event
	first, last *Event
	run         memberRun // the scanner's scratch space
	draftBytes  int       // about what drafts have taken since Reset

	// derived holds what Get works out, since Get may be called while a value is
	// being built in Arena.
	derived Arena
	// These belong to events that were restored, or whose records were edited. Growing them leaves the old elements in place.
	messages []Message
	headers  []Header
}

// NewBatch returns an empty batch of events indexed by layout, which it seals.
func NewBatch(layout *Layout) *Batch {
	layout.seal()
	return &Batch{layout: layout}
}

// Reset empties the batch and takes back its memory.
func (b *Batch) Reset() {
	b.usedBefore = max(b.usedBefore, b.used)
	b.used = 0
	b.spare = b.spare[:0]
	b.first = nil
	b.last = nil
	b.draftBytes = 0
	b.Arena.Reset()
	b.derived.Reset()
	b.messages, b.headers = b.messages[:0], b.headers[:0]
}

// Release is Reset for a batch that may rest for long. Its events no longer point
// to anything, so the rows that they were given can be collected.
func (b *Batch) Release() {
	b.Reset()
	for _, e := range b.pool[:b.usedBefore] {
		clear(e.values)
		b.blank(e)
	}
	b.usedBefore = 0
}

// First returns the first event, or nil.
func (b *Batch) First() *Event { return b.first }

// Len returns the number of events.
func (b *Batch) Len() int { return b.used - len(b.spare) }

// TakenBytes returns about how much memory the batch has taken since Reset. Text
// that its events only point to, such as records and rows, does not count.
func (b *Batch) TakenBytes() int {
	const slotBytes = int(unsafe.Sizeof([]byte{}) + unsafe.Sizeof(uint16(0)))
	eventBytes := int(unsafe.Sizeof(Event{})) + len(b.layout.names)*slotBytes
	messageBytes := len(b.messages)*int(unsafe.Sizeof(Message{})) + len(b.headers)*int(unsafe.Sizeof(Header{}))
	return b.used*eventBytes + messageBytes + b.Arena.takenBytes() + b.derived.takenBytes() + b.draftBytes
}

// DropBefore takes the events before e, or all if it is nil, out of the list. They
// may be used again, and the memory that only they pointed to can be collected.
func (b *Batch) DropBefore(e *Event) {
	for b.first != e {
		dropped := b.first
		b.first = dropped.next
		b.spare = append(b.spare, dropped)
		clear(dropped.values)
		b.blank(dropped)
	}
	if e == nil {
		b.last = nil
	}
}

// Add appends an active event with no time. The caller must Load or Fail it.
func (b *Batch) Add() *Event {
	e := b.take()
	b.blank(e)
	if b.last == nil {
		b.first = e
	} else {
		b.last.next = e
	}
	b.last = e
	return e
}

// Replace is Add in place of the last event. Values that were read from that stay valid.
func (b *Batch) Replace() *Event {
	b.blank(b.last)
	return b.last
}

func (b *Batch) blank(e *Event) {
	values, added := e.values, e.added
	*e = Event{}
	e.values = values
	e.added = added[:0]
	e.batch = b
	e.Time = NoTime
	e.Watermark = NoTime
	e.Newest = NoTime
	e.Record = NoRecord
}

// Fork inserts a copy of e right after it and returns the copy.
func (e *Event) Fork() *Event {
	if e.draft != nil { // copies can share text
		e.reload(e.derivedJSON())
	}
	b := e.batch
	twin := b.take()
	values := twin.values
	added := twin.added[:len(e.added)]
	copy(values, e.values)
	copy(added, e.added)
	*twin = *e
	twin.values, twin.added = values, added
	e.next = twin
	if b.last == e {
		b.last = twin
	}
	return twin
}

func (b *Batch) take() *Event {
	if last := len(b.spare) - 1; last >= 0 {
		e := b.spare[last]
		b.spare = b.spare[:last]
		return e
	}
	if b.used == len(b.pool) {
		b.grow()
	}
	b.used++
	return b.pool[b.used-1]
}

// grow adds events in slabs, so that neighbours in the list are neighbours in
// memory and no event ever moves.
func (b *Batch) grow() {
	count := min(max(len(b.pool), 4), 256)
	slots := len(b.layout.names)
	events := make([]Event, count)
	values := make([][]byte, count*slots)
	added := make([]uint16, count*slots)
	for i := range events {
		from, to := i*slots, (i+1)*slots
		events[i].values, events[i].added = values[from:to:to], added[from:from:to]
		b.pool = append(b.pool, &events[i])
	}
}
