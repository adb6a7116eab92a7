package keyclock

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A cleanup is a timer that goes by the horizon, for letting state go. It comes
// after all the timers that are due.

// SetCleanup adds a cleanup. Once it has been due, no event of the key has a horizon before at.
func (c *Clock) SetCleanup(at event.Time, key, tag []byte) {
	switch {
	case c.forever:
	case c.wakes == nil:
		c.cleanups.Set(at, key, tag, nil)
	default:
		c.space.Set(key, c.cleanupPiece(at, tag), nil)
		if r, _ := c.load(key); at <= c.horizonOf(&r) {
			c.ready.Set(event.MinTime, key, nil, nil)
		}
	}
}

// DeleteCleanup removes a cleanup, if it is there.
func (c *Clock) DeleteCleanup(at event.Time, key, tag []byte) {
	switch {
	case c.forever:
	case c.wakes == nil:
		c.cleanups.Delete(at, key, tag)
	default:
		c.space.Delete(key, c.cleanupPiece(at, tag))
	}
}

// Horizon returns a key's horizon as it stands between its events.
func (c *Clock) Horizon(key []byte) event.Time {
	if c.wakes == nil || c.ctx.Horizon == event.MaxTime {
		return c.ctx.Horizon
	}
	r, _ := c.load(key)
	return c.horizonOf(&r)
}

func (c *Clock) horizonOf(r *record) event.Time {
	return max(min(operator.Behind(r.watermark, c.grace), c.ceiling()), r.freed)
}

func (c *Clock) cleanupPiece(at event.Time, tag []byte) []byte {
	c.scratch = append(wire.AppendOrdered(append(c.scratch[:0], cleanupPrefix...), at), tag...)
	return c.scratch
}

// nextCleanup is Next for cleanups. State that no run will open again needs none.
func (c *Clock) nextCleanup() (due *Due, worked bool) {
	if c.wakes != nil && c.ready.Next() != event.MaxTime {
		return c.nextCleanupOfAKey(), true
	}
	// Under per_key, these are from before an edit to the watermark setting.
	if c.cleanups.Next() > c.ctx.Horizon || c.ctx.Horizon == event.MaxTime {
		return nil, false
	}
	timer, ok := c.cleanups.Pop(c.ctx.Horizon)
	if !ok {
		return nil, false
	}
	c.ctx.Freed = max(c.ctx.Freed, timer.At)
	return c.dueCleanup(timer.At, timer.Key, timer.Tag), true
}

func (c *Clock) nextCleanupOfAKey() *Due {
	ready, ok := c.ready.Pop(event.MaxTime)
	if !ok {
		return nil
	}
	r, _ := c.load(ready.Key)
	at, tag := c.firstCleanup(ready.Key)
	if at > c.horizonOf(&r) {
		return nil
	}
	due := c.dueCleanup(at, ready.Key, tag)
	c.DeleteCleanup(at, due.Key, due.Tag)
	r.freed = max(r.freed, at)
	c.save(due.Key, r)
	c.checkCleanups(due.Key, &r)
	return due
}

// firstCleanup returns MaxTime if a key has none. The tag is in scratch.
func (c *Clock) firstCleanup(key []byte) (at event.Time, tag []byte) {
	for rest := range c.space.PiecesWithin(key, cleanupPrefix, len(cleanupPrefix)) {
		if len(rest) >= timeBytes {
			c.scratch = append(c.scratch[:0], rest[timeBytes:]...)
			return wire.ReadOrdered[event.Time](rest), c.scratch
		}
	}
	return event.MaxTime, nil
}

// checkCleanups has a key looked at if its horizon has reached a cleanup.
func (c *Clock) checkCleanups(key []byte, r *record) {
	if at, _ := c.firstCleanup(key); at <= c.horizonOf(r) {
		c.ready.Set(event.MinTime, key, nil, nil)
	}
}

func (c *Clock) dueCleanup(at event.Time, key, tag []byte) *Due {
	due := &c.due
	due.At = at
	due.Key = append(due.Key[:0], key...)
	due.Tag = append(due.Tag[:0], tag...)
	due.Payload = due.Payload[:0]
	due.Watermark = c.Watermark(due.Key)
	due.Expired = false
	due.Cleanup = true
	return due
}
