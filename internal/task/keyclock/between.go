package keyclock

import "example.com/garnish/internal/data/event"

// These are for steps that act on a key between its events.

// Watermark returns a key's watermark as it stands between its events.
func (c *Clock) Watermark(key []byte) event.Time {
	if c.wakes == nil || c.ctx.Final {
		return c.ctx.Watermark
	}
	r, _ := c.load(key)
	return max(r.watermark, r.fired)
}

// HasState reports whether the step has pieces of its own for a key.
func (c *Clock) HasState(key []byte) bool {
	for piece := range c.space.Pieces(key, nil) {
		return len(piece) == 0 || piece[0] != Reserved
	}
	return false
}

// Forget drops the watermark of a key that has no state, timers or cleanups, which would
// otherwise stay for ever. The key's next event is then not late, whatever its time.
func (c *Clock) Forget(key []byte) {
	if c.wakes == nil || c.HasState(key) {
		return
	}
	if r, found := c.load(key); found && r.used == event.NoTime {
		c.release(key, r)
	}
}

// Retire removes the record that a key has from when the step had a ttl or per_key, and
// returns the time of its latest event there, or NoTime.
func (c *Clock) Retire(key []byte) (latest event.Time) {
	r, found := c.load(key)
	if found {
		c.space.Delete(key, recordPiece)
	}
	return r.used
}

// release removes a key's record, unless timers or cleanups still go by it.
func (c *Clock) release(key []byte, r record) {
	_, hasTimer := c.firstTimer(key)
	_, hasCleanup := c.firstCleanup(key)
	if hasTimer || hasCleanup {
		c.save(key, r)
		return
	}
	if r.silent != event.MaxTime {
		c.silent.Delete(r.silent, key, nil)
	}
	c.space.Delete(key, recordPiece)
}
