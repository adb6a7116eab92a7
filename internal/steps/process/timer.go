package process

import (
	"errors"
	"math"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/process/host"
)

// AddTimer implements host.Planner.
func (p *Plan) AddTimer(t *host.Timer) {
	p.claim(t.Name)
	t.Tag = append([]byte{timerTag}, t.Name...)
	p.timers = append(p.timers, t)
}

// SetTimer implements host.Task. After the end of input, a timer beyond the last event is in
// overtime, and one that it sets is deeper in it. The depth has a bound, or a timer
// that repeats would never let the run end.
func (c *call) SetTimer(t *host.Timer, at event.Time, payload []byte) {
	var overtime byte
	mayRepeatForEver := c.ctx.Final && c.Event == nil && !c.plan.Finite
	if mayRepeatForEver && (c.overtime > 0 || t.Wall || at > c.latest) {
		overtime = c.overtime + 1
		if int(overtime) > min(len(c.plan.timers), math.MaxInt8) {
			return
		}
	}
	c.stored = append(append(c.stored[:0], overtime), payload...)
	switch {
	case !c.needKey():
	case t.Wall:
		c.ctx.Space.Timers(wallQueue).Set(at, c.key, t.Tag, c.stored)
	default:
		c.clock.Set(at, c.key, t.Tag, c.stored)
	}
}

// DeleteTimer implements host.Task.
func (c *call) DeleteTimer(t *host.Timer, at event.Time) {
	switch {
	case !c.needKey():
	case t.Wall:
		c.ctx.Space.Timers(wallQueue).Delete(at, c.key, t.Tag)
	default:
		c.clock.Delete(at, c.key, t.Tag)
	}
}

// fireTimer runs the handler of a timer that is due.
func (c *call) fireTimer(timer *state.Timer) {
	for _, t := range c.plan.timers {
		if string(t.Tag) == string(timer.Tag) && len(timer.Payload) > 0 {
			c.overtime, c.Payload = timer.Payload[0], timer.Payload[1:]
			c.run(t.Fire)
			return
		}
	}
	c.Fail(errors.New("the step no longer has this timer; declare it again, or discard the step's state with --reset"))
}
