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

// Keep starts the ttl of a key whose state was written without an event, if it
// is not running. Otherwise that state would stay for ever.
func (c *Clock) Keep(key []byte, at event.Time) {
	if c.ttl == 0 || c.ctx.Final {
		return
	}
	if r, _ := c.load(key); r.used == event.NoTime {
		r.used = at
		c.save(key, r)
		c.Set(at.Add(c.ttl), key, expiryTag, nil)
	}
}

// HasState reports whether the step has pieces of its own for a key.
func (c *Clock) HasState(key []byte) bool {
	for piece := range c.space.Pieces(key, nil) {
		return len(piece) == 0 || piece[0] != Reserved
	}
	return false
}

// Forget drops the watermark of a key that has no state and no timers, which would
// otherwise stay for ever. The key's next event is then not late, whatever its time.
func (c *Clock) Forget(key []byte) {
	if c.wakes == nil || c.HasState(key) {
		return
	}
	if _, pending := c.firstTimer(key); !pending {
		c.space.Delete(key, recordPiece)
	}
}
