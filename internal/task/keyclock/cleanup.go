package keyclock

import (
	"bytes"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// A cleanup is a timer that goes by the horizon, for letting state go. It comes
// after all the timers that are due.
//
// Under per_key, a key's own events move its horizon, though never past the shared one.
// A key that has been silent for late_limit goes by the shared one alone, or its last
// state would stay for ever.

// minSilence keeps a short late_limit from having silent keys looked at all the time.
const minSilence = time.Second

// SetCleanup adds a cleanup. Once it has been due, no event of the key has a horizon before at.
func (c *Clock) SetCleanup(at event.Time, key, tag []byte) { c.SetCleanupWith(at, key, tag, nil) }

// SetCleanupWith is SetCleanup with a payload, which replaces any that the cleanup has.
func (c *Clock) SetCleanupWith(at event.Time, key, tag, payload []byte) {
	switch {
	case c.forever || c.ctx.Horizon == event.MaxTime:
	case c.wakes == nil:
		c.cleanups.Set(at, key, tag, payload)
	default:
		c.space.Set(key, c.cleanupPiece(at, tag), payload)
		r, _ := c.load(key)
		if at <= c.horizonOf(&r) {
			c.ready.Set(event.MinTime, key, nil, nil)
		}
		if r.silent == event.MaxTime {
			c.awaitSilence(key, r, r.heard.Add(c.silence()))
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

// horizonOf stays behind the shared horizon, which allows for events that earlier steps keep back.
func (c *Clock) horizonOf(r *record) event.Time {
	return max(min(operator.Behind(r.watermark, c.grace), c.ctx.Horizon), r.freed)
}

func (c *Clock) cleanupPiece(at event.Time, tag []byte) []byte {
	c.scratch = append(wire.AppendOrdered(append(c.scratch[:0], cleanupPrefix...), at), tag...)
	return c.scratch
}

// nextCleanup is Next for cleanups. State that no run will open again needs none.
func (c *Clock) nextCleanup() (due *Due, worked bool) {
	switch {
	case c.ctx.Horizon == event.MaxTime:
		return nil, false
	case c.wakes != nil && c.ready.Next() != event.MaxTime:
		due = c.nextCleanupOfAKey()
	case c.cleanups.Next() <= c.ctx.Horizon: // under per_key, one from before an edit to that setting
		c.cleanups.WarmUpcoming()
		timer, ok := c.cleanups.Pop(c.ctx.Horizon)
		if !ok {
			return nil, false
		}
		c.cleanups.WarmUpcoming()
		c.ctx.Freed = max(c.ctx.Freed, timer.At)
		due = c.dueCleanup(timer.Key, timer)
	default:
		return nil, c.silent.Next() != event.MaxTime && c.nextSilentKey()
	}
	if due != nil && due.Expired && !c.expire(due) {
		return nil, true
	}
	return due, true
}

func (c *Clock) nextCleanupOfAKey() *Due {
	ready, ok := c.ready.Pop(event.MaxTime)
	if !ok {
		return nil
	}
	r, _ := c.load(ready.Key)
	first, ok := c.firstCleanup(ready.Key)
	if !ok || first.At > c.horizonOf(&r) {
		return nil
	}
	due := c.dueCleanup(ready.Key, first)
	c.DeleteCleanup(due.At, due.Key, due.Tag)
	r.freed = max(r.freed, due.At)
	c.save(due.Key, r)
	c.checkCleanups(due.Key, &r)
	return due
}

// checkCleanups has a key looked at if its horizon has reached a cleanup.
func (c *Clock) checkCleanups(key []byte, r *record) {
	if first, ok := c.firstCleanup(key); ok && first.At <= c.horizonOf(r) {
		c.ready.Set(event.MinTime, key, nil, nil)
	}
}

func (c *Clock) dueCleanup(key []byte, cleanup state.Timer) *Due {
	due := &c.due
	due.At = cleanup.At
	due.Key = append(due.Key[:0], key...)
	due.Tag = append(due.Tag[:0], cleanup.Tag...)
	due.Payload = append(due.Payload[:0], cleanup.Payload...)
	due.Watermark = c.Watermark(due.Key)
	due.Expired = bytes.Equal(due.Tag, expiryTag)
	due.Cleanup = true
	return due
}

func (c *Clock) silence() time.Duration { return max(c.limit, c.idle, minSilence) }

// awaitSilence saves a key's record, and has the key looked at once input has been read up to a wall time.
func (c *Clock) awaitSilence(key []byte, r record, until event.Time) {
	r.silent = min(until, event.MaxTime-1)
	c.silent.Set(r.silent, key, nil, nil)
	c.save(key, r)
}

// nextSilentKey makes the first cleanup of a silent key due, if the shared horizon has
// reached it. It reports whether there was a key to look at.
func (c *Clock) nextSilentKey() bool {
	if c.wakes == nil {
		return c.adoptCleanups()
	}
	entry, ok := c.silent.Pop(c.ctx.CaughtUp)
	if !ok {
		return false
	}
	key := entry.Key
	r, _ := c.load(key)
	timer, hasTimer := c.firstTimer(key)
	first, hasCleanup := c.firstCleanup(key)
	r.silent = event.MaxTime
	silentAt := r.heard.Add(c.silence())
	switch {
	case !hasCleanup && c.ttl > 0 && r.used == event.NoTime:
		c.release(key, r)
	case !hasCleanup:
		c.save(key, r)
	case silentAt > c.ctx.CaughtUp:
		c.awaitSilence(key, r, silentAt)
	case first.At > c.ctx.Horizon || hasTimer && timer.At <= first.At:
		c.awaitSilence(key, r, c.ctx.CaughtUp.Add(c.silence()))
	default:
		r.freed = max(r.freed, first.At)
		c.ready.Set(event.MinTime, key, nil, nil)
		c.awaitSilence(key, r, entry.At)
	}
	return true
}

// adoptCleanups takes over one key's cleanups, after an edit has taken per_key away.
func (c *Clock) adoptCleanups() bool {
	entry, ok := c.silent.Pop(event.MaxTime)
	if !ok {
		return false
	}
	for rest, payload := range c.space.PiecesWithin(entry.Key, cleanupPrefix, len(cleanupPrefix)) {
		if len(rest) >= timeBytes {
			at := wire.ReadOrdered[event.Time](rest)
			c.cleanups.Set(at, entry.Key, rest[timeBytes:], payload)
			c.space.Delete(entry.Key, c.cleanupPiece(at, rest[timeBytes:]))
		}
	}
	if r, found := c.load(entry.Key); found {
		r.silent = event.MaxTime
		c.save(entry.Key, r)
	}
	return true
}
