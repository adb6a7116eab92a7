package keyclock

import (
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// firstTimer returns a key's first timer, under per_key. Its slices are in scratch.
func (c *Clock) firstTimer(key []byte) (first state.Timer, ok bool) { return c.first(key, indexPrefix) }

// firstCleanup is the same for its cleanups.
func (c *Clock) firstCleanup(key []byte) (first state.Timer, ok bool) {
	return c.first(key, cleanupPrefix)
}

func (c *Clock) first(key, prefix []byte) (first state.Timer, ok bool) {
	if c.wakes == nil {
		return first, false
	}
	for rest, payload := range c.space.PiecesWithin(key, prefix, len(prefix)) {
		if len(rest) >= timeBytes {
			c.scratch = append(append(c.scratch[:0], rest[timeBytes:]...), payload...)
			tag := len(rest) - timeBytes
			return state.Timer{At: wire.ReadOrdered[event.Time](rest), Tag: c.scratch[:tag], Payload: c.scratch[tag:]}, true
		}
	}
	return first, false
}

// observe moves a key's watermark for an event's time, or has that wait for the wall clock.
func (c *Clock) observe(key []byte, r *record, at event.Time, lateness time.Duration) {
	watermark := operator.Behind(at, lateness)
	if at > c.ctx.Now && watermark != event.NoTime {
		c.ahead.Set(at, key, nil, wire.AppendOrdered(nil, watermark))
		watermark = event.NoTime
	}
	c.raise(key, r, watermark)
}

func (c *Clock) raise(key []byte, r *record, watermark event.Time) {
	r.watermark = max(r.watermark, watermark)
	if first, ok := c.firstTimer(key); ok {
		c.wakeFor(key, r, first.At)
	}
	c.checkCleanups(key, r)
}

// admitReached lets one time count that the wall clock has reached, and reports whether there was any.
func (c *Clock) admitReached() bool {
	timer, ok := c.ahead.Pop(c.ctx.Now)
	if !ok {
		return false
	}
	if r, found := c.load(timer.Key); found && len(timer.Payload) == timeBytes {
		c.raise(timer.Key, &r, wire.ReadOrdered[event.Time](timer.Payload))
		c.save(timer.Key, r)
	}
	return true
}

// wallTimeOf returns when a timer is due if its key gets no further event: at
// once, or when the key is idle and the wall clock has carried its watermark there.
func (c *Clock) wallTimeOf(r *record, at event.Time) event.Time {
	ahead := time.Duration(at - r.watermark)
	switch {
	case at <= max(r.watermark, r.fired):
		return event.MinTime
	case r.watermark == event.NoTime || ahead < 0:
		return event.MaxTime
	}
	return r.heard.Add(max(c.idle, ahead))
}

// wakeFor makes sure that the key is looked at when a timer may be due, and
// reports whether that changed its record. Too early a wake does no harm.
func (c *Clock) wakeFor(key []byte, r *record, at event.Time) bool {
	wake := c.wallTimeOf(r, at)
	if wake >= r.wake {
		return false
	}
	if r.wake != event.MaxTime {
		c.wakes.Delete(r.wake, key, nil)
	}
	c.wakes.Set(wake, key, nil, nil)
	r.wake = wake
	return true
}

// nextOfAKey wakes one key. Silence counts only up to when the task last had no
// backlog, since the key's next event may be in it.
func (c *Clock) nextOfAKey() (due *Due, worked bool) {
	until := max(c.ctx.CaughtUp, event.MinTime)
	wake, ok := c.wakes.Pop(until)
	if !ok && c.held != nil {
		wake, ok = c.held.Pop(c.ctx.Watermark)
		if ok {
			c.wakeNow(wake.Key)
			return nil, true
		}
	}
	if !ok {
		return nil, false
	}
	c.due.Key = append(c.due.Key[:0], wake.Key...)
	key := c.due.Key
	r, found := c.load(key)
	if !found {
		return nil, true
	}
	r.wake = event.MaxTime
	first, ok := c.firstTimer(key)
	switch {
	case !ok || c.wallTimeOf(&r, first.At) > until:
	case first.At > max(c.ceiling(), r.fired):
		c.held.Set(first.At, key, nil, nil)
		ok = false
	default:
		due = &c.due
		due.At = first.At
		due.Tag = append(due.Tag[:0], first.Tag...)
		due.Payload = append(due.Payload[:0], first.Payload...)
		r.fired = max(r.fired, due.At)
		due.Watermark = c.watermarkOf(&r)
		c.Delete(due.At, key, due.Tag)
		first, ok = c.firstTimer(key)
	}
	if ok {
		c.wakeFor(key, &r, first.At)
	}
	c.save(key, r)
	return due, true
}

// mayWait reports whether an event can be overtaken while it waits for a row.
func mayWait(p *config.Pipeline) bool {
	waits := slices.ContainsFunc(p.Steps, func(s config.Step) bool { return s.Join != nil && s.Join.Wait != nil })
	return config.Live(p) && (waits || slices.ContainsFunc(p.Tables, func(t config.Table) bool { return t.Delay > 0 }))
}

// makers counts the steps that make events of their own as time passes.
func makers(p *config.Pipeline) (count int) {
	for i := range p.Steps {
		if s := &p.Steps[i]; s.Window != nil || s.Pair != nil || s.Sequence != nil || s.Process != nil {
			count++
		}
	}
	return count
}

// ceiling returns the greatest watermark that any key may have. Waiting events
// hold the shared one back, so keys that stay behind it never make them late.
func (c *Clock) ceiling() event.Time {
	if c.held == nil {
		return event.MaxTime
	}
	return c.ctx.Watermark
}

func (c *Clock) watermarkOf(r *record) event.Time {
	return max(min(r.watermark, c.ceiling()), r.fired)
}

// wakeNow has a key looked at again, once the ceiling has reached its timer.
func (c *Clock) wakeNow(key []byte) {
	if r, found := c.load(key); found && c.wakeFor(key, &r, event.NoTime) {
		c.save(key, r)
	}
}
