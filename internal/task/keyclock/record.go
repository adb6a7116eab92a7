package keyclock

import (
	"encoding/binary"

	"example.com/garnish/internal/data/event"
)

// The clock's part of a step's space, in the state's format 1. A key's pieces
// that start with Reserved are:
//
//	FF 'c'               its record: five times of 8 bytes, as in the struct
//	FF 't' time(8) tag   under per_key, an entry for each of its timers
//
// Queue 'T' has every timer, by event time; the tag FF marks the expiry. Under
// per_key that queue is 'K', and 'W' has the wall time at which a key may next have one due.
// 'H' has the keys whose timers wait for the shared watermark too.
const (
	// Reserved is the byte that no piece or tag of a step's own may start with.
	Reserved = 0xFF

	sharedQueue = 'T'
	perKeyQueue = 'K'
	wakeQueue   = 'W'
	heldQueue   = 'H'

	timeBytes   = 8
	recordBytes = 5 * timeBytes
)

var (
	recordPiece = []byte{Reserved, 'c'}
	indexPrefix = []byte{Reserved, 't'}
	expiryTag   = []byte{Reserved}
)

// record is what the clock knows of a key. It is stored only with ttl or per_key.
type record struct {
	used      event.Time // of its latest event
	watermark event.Time // what its events vouch for
	fired     event.Time // of its last timer; silence may have carried it past the watermark
	heard     event.Time // the wall time from which it counts as silent
	wake      event.Time // its place in the wake queue, or MaxTime
}

func (c *Clock) load(key []byte) (r record, found bool) {
	stored := c.space.Get(key, recordPiece)
	if len(stored) != recordBytes {
		return record{used: event.NoTime, watermark: event.NoTime, fired: event.NoTime, heard: c.ctx.Now, wake: event.MaxTime}, false
	}
	return record{
		used: ReadTime(stored), watermark: ReadTime(stored[timeBytes:]), fired: ReadTime(stored[2*timeBytes:]),
		heard: ReadTime(stored[3*timeBytes:]), wake: ReadTime(stored[4*timeBytes:]),
	}, true
}

func (c *Clock) save(key []byte, r record) {
	c.scratch = c.scratch[:0]
	for _, at := range [...]event.Time{r.used, r.watermark, r.fired, r.heard, r.wake} {
		c.scratch = AppendTime(c.scratch, at)
	}
	c.space.Set(key, recordPiece, c.scratch)
}

func (c *Clock) indexPiece(at event.Time, tag []byte) []byte {
	c.scratch = append(AppendTime(append(c.scratch[:0], indexPrefix...), at), tag...)
	return c.scratch
}

// AppendTime appends 8 bytes that sort as the times do.
func AppendTime(dst []byte, at event.Time) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(at)^1<<63)
}

// ReadTime undoes AppendTime.
func ReadTime(stored []byte) event.Time { return event.Time(binary.BigEndian.Uint64(stored) ^ 1<<63) }
