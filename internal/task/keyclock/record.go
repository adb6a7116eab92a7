package keyclock

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// The clock's part of a step's space, in the state's format 2. A key's pieces
// that start with Reserved are:
//
//	FF 'c'               its record: eight times of 8 bytes, as in the struct; format 1 has the first five
//	FF 't' time(8) tag   under per_key, an entry for each of its timers
//	FF 'x' time(8) tag   under per_key, each of its cleanups
//
// Queue 'T' has every timer, by event time; the tag FF marks the expiry. Under
// per_key that queue is 'K', and 'W' has the wall time at which a key may next have one due.
// 'H' has the keys whose timers wait for the shared watermark too, 'R' those that have
// a cleanup due, 'A' their events' times that the wall clock has yet to reach, and
// 'S' the wall time at which a key that has cleanups may have been silent for late_limit.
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
	silentQueue  = 'S'

	timeBytes          = 8
	recordBytes        = 8 * timeBytes
	format1RecordBytes = 5 * timeBytes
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
	lapsed    event.Time // of the cleanup that follows the end of its ttl, or NoTime while that runs
	silent    event.Time // its place in the silent queue, or MaxTime
}

func (c *Clock) load(key []byte) (r record, found bool) {
	r = record{
		used: event.NoTime, watermark: event.NoTime, fired: event.NoTime, heard: c.ctx.Now,
		wake: event.MaxTime, freed: event.NoTime, lapsed: event.NoTime, silent: event.MaxTime,
	}
	stored := c.space.Get(key, recordPiece)
	if len(stored) < format1RecordBytes {
		return r, false
	}
	field := func(i int) event.Time { return wire.ReadOrdered[event.Time](stored[i*timeBytes:]) }
	r.used, r.watermark, r.fired, r.heard, r.wake = field(0), field(1), field(2), field(3), field(4)
	r.freed = max(r.watermark, r.fired) // in format 1, the watermark let state go
	if len(stored) == recordBytes {
		r.freed, r.lapsed, r.silent = field(5), field(6), field(7)
	}
	return r, true
}

func (c *Clock) save(key []byte, r record) {
	c.scratch = c.scratch[:0]
	for _, at := range [...]event.Time{r.used, r.watermark, r.fired, r.heard, r.wake, r.freed, r.lapsed, r.silent} {
		c.scratch = wire.AppendOrdered(c.scratch, at)
	}
	c.space.Set(key, recordPiece, c.scratch)
}

func (c *Clock) indexPiece(at event.Time, tag []byte) []byte {
	c.scratch = append(wire.AppendOrdered(append(c.scratch[:0], indexPrefix...), at), tag...)
	return c.scratch
}
