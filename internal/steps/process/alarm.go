package process

import (
	"errors"
	"math"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// Alarm is a declared timer.
type Alarm struct {
	Name string
	wall bool
	tag  []byte
	fire Handler
}

// Alarm declares a timer, in event time or on the wall clock.
func (p *Plan) Alarm(name string, wall bool, fire Handler) *Alarm {
	p.claim(name)
	a := &Alarm{Name: name, wall: wall, tag: append([]byte{alarmTag}, name...), fire: fire}
	p.alarms = append(p.alarms, a)
	return a
}

// Set sets the timer. After the end of input, a timer beyond the last event is in
// overtime, and one that it sets is deeper in it. The depth has a bound, or a timer
// that repeats would never let the run end.
func (a *Alarm) Set(c *Call, at event.Time, payload []byte) {
	var overtime byte
	if c.ctx.Final && c.Event == nil && !c.plan.Finite && (c.overtime > 0 || a.wall || at > c.latest) {
		overtime = c.overtime + 1
		if int(overtime) > min(len(c.plan.alarms), math.MaxInt8) {
			return
		}
	}
	c.stored = append(append(c.stored[:0], overtime), payload...)
	switch {
	case !c.needKey():
	case a.wall:
		c.ctx.Space.Timers(wallQueue).Set(at, c.key, a.tag, c.stored)
	default:
		c.clock.Set(at, c.key, a.tag, c.stored)
	}
}

// Delete undoes Set.
func (a *Alarm) Delete(c *Call, at event.Time) {
	switch {
	case !c.needKey():
	case a.wall:
		c.ctx.Space.Timers(wallQueue).Delete(at, c.key, a.tag)
	default:
		c.clock.Delete(at, c.key, a.tag)
	}
}

// ring runs the handler of a timer that is due.
func (c *Call) ring(timer *state.Timer) {
	for _, a := range c.plan.alarms {
		if string(a.tag) == string(timer.Tag) && len(timer.Payload) > 0 {
			c.overtime, c.Payload = timer.Payload[0], timer.Payload[1:]
			c.run(a.fire)
			return
		}
	}
	c.Fail(errors.New("the step no longer has this timer; declare it again, or discard the step's state with --reset"))
}
