package process

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/process/host"
)

// AddTimer implements host.Planner.
func (p *Plan) AddTimer(t *host.Timer) {
	p.claim(t.Name)
	t.Tag = append([]byte{timerTag}, t.Name...)
	p.timers = append(p.timers, t)
	p.forgets = p.forgets || t.Clock == host.ByHorizon
	if t.Clock == host.ByWatermark || t.Clock == host.ByWall {
		p.endlessTimers++
	}
}

// SetTimer implements host.Task. After the end of input, a timer beyond the last event is in
// overtime, and one that it sets is deeper in it. The depth has a bound, or a timer
// that repeats would never let the run end.
func (c *call) SetTimer(t *host.Timer, at event.Time, payload []byte) {
	var overtime byte
	mayRepeatForEver := c.ctx.Final && c.Event == nil && !c.plan.Finite && !t.IsCleanup()
	if mayRepeatForEver && (c.overtime > 0 || t.Clock == host.ByWall || at > c.latest) {
		overtime = c.overtime + 1
		if int(overtime) > min(c.plan.endlessTimers, math.MaxInt8) {
			return
		}
	}
	c.stored = append(append(c.stored[:0], overtime), payload...)
	switch {
	case !c.needKey() || c.Trial:
	case t.Clock == host.ByWall:
		c.ctx.Space.Timers(wallQueue).Set(at, c.key, t.Tag, c.stored)
	case t.Clock == host.ByRevisions:
		c.ctx.Space.Timers(revisionQueue).Set(at, c.key, t.Tag, c.stored)
	case t.IsCleanup():
		c.clock.SetCleanupWith(at, c.key, t.Tag, c.stored)
	default:
		c.clock.Set(at, c.key, t.Tag, c.stored)
	}
}

// DeleteTimer implements host.Task.
func (c *call) DeleteTimer(t *host.Timer, at event.Time) {
	switch {
	case !c.needKey() || c.Trial:
	case t.Clock == host.ByWall:
		c.ctx.Space.Timers(wallQueue).Delete(at, c.key, t.Tag)
	case t.Clock == host.ByRevisions:
		c.ctx.Space.Timers(revisionQueue).Delete(at, c.key, t.Tag)
	case t.IsCleanup():
		c.clock.DeleteCleanup(at, c.key, t.Tag)
	default:
		c.clock.Delete(at, c.key, t.Tag)
	}
}

// fireTimer runs the handler of a timer that is due, by the horizon if it is a cleanup.
func (c *call) fireTimer(timer *state.Timer, cleanup bool) {
	at := slices.IndexFunc(c.plan.timers, func(t *host.Timer) bool { return bytes.Equal(t.Tag, timer.Tag) })
	if at < 0 || len(timer.Payload) == 0 {
		c.Fail(errors.New("the step no longer has this timer; declare it again, or discard the step's state with --reset"))
		return
	}
	t := c.plan.timers[at]
	if t.IsCleanup() && !cleanup { // it was set when it went by the watermark
		c.clock.SetCleanupWith(timer.At, c.key, t.Tag, timer.Payload)
		return
	}
	var lapsed bool
	c.Latest, lapsed = c.clock.Latest(c.key, c.Time)
	if lapsed && !cleanup {
		c.clearExpired()
	}
	c.overtime, c.Payload = timer.Payload[0], timer.Payload[1:]
	c.run(t.Fire)
}
