package keyclock

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// The clock's part of a step's space, in the state's format 2. A key's pieces
// that start with Reserved are:
//
//	FF 'c'               its record: six times of 8 bytes, as in the struct; format 1 lacks the last
//	FF 't' time(8) tag   under per_key, an entry for each of its timers
//	FF 'x' time(8) tag   under per_key, each of its cleanups
//
// Queue 'T' has every timer, by event time; the tag FF marks the expiry. Under
// per_key that queue is 'K', and 'W' has the wall time at which a key may next have one due.
// 'H' has the keys whose timers wait for the shared watermark too, 'R' those that have
// a cleanup due, and 'A' their events' times that the wall clock has yet to reach.
// Under a shared watermark, queue 'X' has every cleanup.
const (
	// Reserved is the byte that no piece or tag of a step's own may start with.
	Reserved = 0xFF

	sharedQueue  = 'T'
	perKeyQueue  = 'K'
	wakeQueue    = 'W'
	heldQueue    = 'H'
	cleanupQueue = 'X'
	readyQueue   = 'R'
	aheadQueue   = 'A'

	timeBytes   = 8
	recordBytes = 6 * timeBytes
)

var (
	recordPiece   = []byte{Reserved, 'c'}
	indexPrefix   = []byte{Reserved, 't'}
	cleanupPrefix = []byte{Reserved, 'x'}
	expiryTag     = []byte{Reserved}
)

// record is what the clock knows of a key. It is stored only with ttl or per_key.
type record struct {
	used      event.Time // of its latest event
	watermark event.Time // what its events vouch for
	fired     event.Time // of its last timer; silence may have carried it past the watermark
	heard     event.Time // the wall time from which it counts as silent
	wake      event.Time // its place in the wake queue, or MaxTime
	freed     event.Time // of its last cleanup
}

func (c *Clock) load(key []byte) (r record, found bool) {
	stored := c.space.Get(key, recordPiece)
	if len(stored) < recordBytes-timeBytes {
		return record{used: event.NoTime, watermark: event.NoTime, fired: event.NoTime, heard: c.ctx.Now, wake: event.MaxTime, freed: event.NoTime}, false
	}
	field := func(i int) event.Time { return wire.ReadOrdered[event.Time](stored[i*timeBytes:]) }
	r = record{used: field(0), watermark: field(1), fired: field(2), heard: field(3), wake: field(4)}
	r.freed = max(r.watermark, r.fired) // in format 1, the watermark let state go
	if len(stored) == recordBytes {
		r.freed = field(5)
	}
	return r, true
}

func (c *Clock) save(key []byte, r record) {
	c.scratch = c.scratch[:0]
	for _, at := range [...]event.Time{r.used, r.watermark, r.fired, r.heard, r.wake, r.freed} {
		c.scratch = wire.AppendOrdered(c.scratch, at)
	}
	c.space.Set(key, recordPiece, c.scratch)
}

func (c *Clock) indexPiece(at event.Time, tag []byte) []byte {
	c.scratch = append(wire.AppendOrdered(append(c.scratch[:0], indexPrefix...), at), tag...)
	return c.scratch
}
