package keyclock

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A key's ttl ends in two steps. When the watermark reaches the end, the key lapses:
// the step emits what it owes, but an event from before the end can still take up the
// key's state. When the horizon reaches it, no such event can come, and the state goes.

// use starts a key's ttl afresh for an event. The caller saves the record.
func (c *Clock) use(key []byte, r *record, at event.Time) {
	c.revive(key, r)
	switch {
	case c.ttl == 0:
		r.used = event.NoTime // so that it starts a ttl that an edit adds
	case !operator.FarFuture(at, c.ctx.Now):
		r.used = max(r.used, at)
	case r.used == event.NoTime:
		r.used = c.ctx.Now
	}
}

func (c *Clock) revive(key []byte, r *record) {
	if r.lapsed != event.NoTime {
		c.DeleteCleanup(r.lapsed, key, expiryTag)
		r.lapsed = event.NoTime
	}
}

// Latest returns Visit.Latest as it stands between a key's events, and whether the
// key had lapsed by a time.
func (c *Clock) Latest(key []byte, at event.Time) (latest event.Time, lapsed bool) {
	if c.ttl == 0 {
		return event.NoTime, false
	}
	r, _ := c.load(key)
	return r.used, r.lapsed != event.NoTime && r.lapsed <= at
}

// Keep starts the ttl of a key whose state was written without an event, if it
// had ended by then. Otherwise that state would stay for ever, or go too soon.
func (c *Clock) Keep(key []byte, at event.Time) {
	if c.ttl == 0 || c.ctx.Final {
		return
	}
	r, _ := c.load(key)
	if r.used != event.NoTime && (r.lapsed == event.NoTime || at < r.lapsed) {
		return
	}
	c.revive(key, &r)
	r.used = at
	c.save(key, r)
	c.Set(at.Add(c.ttl), key, expiryTag, nil)
}

// expire reports whether the key has gone unused, for a timer or a cleanup. If not,
// it sets that again, which is cheaper than moving it with every event.
func (c *Clock) expire(due *Due) bool {
	r, _ := c.load(due.Key)
	end := r.used.Add(c.ttl)
	switch {
	case c.ttl == 0 || r.used == event.NoTime: // an edit has taken the ttl away
		c.endTTL(due.Key, r)
		return false
	case due.Cleanup && end <= due.At:
		c.endTTL(due.Key, r)
		return c.ClearsExpired
	case !due.Cleanup && end > due.At:
		c.Set(end, due.Key, expiryTag, nil)
		return false
	}
	r.lapsed = max(end, due.At)
	c.save(due.Key, r)
	c.SetCleanup(r.lapsed, due.Key, expiryTag)
	return !due.Cleanup
}

func (c *Clock) endTTL(key []byte, r record) {
	r.used = event.NoTime
	r.lapsed = event.NoTime
	if c.wakes != nil && c.ttl == 0 {
		c.save(key, r)
	} else {
		c.release(key, r)
	}
}
