package task

import (
	"fmt"

	"example.com/garnish/internal/data/event"
)

// This file runs the work that no record brings: timers that fire, and waiting events
// that are released. A step is named here by its index in Task.stateful.

// runDue moves each stateful step in turn to the watermark and the horizon, and drains it. A key
// is not silent while an earlier step owes it an event, so CaughtUp moves in turn too.
func (t *Task) runDue(j *Job, final bool) error {
	watermark, horizon := t.clock.watermark, t.clock.horizon
	if final {
		watermark = event.MaxTime
	}
	if final && !t.store.Durable() {
		horizon = event.MaxTime
	}
	for i, s := range t.stateful {
		s.context.Watermark = max(s.context.Watermark, watermark)
		s.context.Horizon = max(s.context.Horizon, horizon)
		s.context.EmitRevisions = t.emitRevisions
		s.context.Final = s.context.Final || final
		s.context.CaughtUp = t.caughtUp
		s.context.Pausing = t.pausing
		s.context.Allowance = t.allowance
		err := t.drain(j, i)
		s.context.Allowance = 0
		s.context.Pausing = false // an earlier step's drain may yet send it more
		if err != nil {
			return err
		}
		if s.holder != nil && i < t.lastTimed {
			held := s.holder.Watermark()
			watermark = min(watermark, held)
			horizon = min(horizon, held)
		}
		if s.horizonHolder != nil && i < t.lastTimed {
			horizon = min(horizon, s.horizonHolder.Horizon())
		}
	}
	return nil
}

// drain has one stateful step do all the work that is due, a unit at a time.
func (t *Task) drain(j *Job, index int) error {
	s := t.stateful[index]
	if s.asleep && !t.pausing {
		return nil
	}
	for {
		if err := t.beginUnit(j); err != nil {
			return err
		}
		t.unit.usedState = true
		s.emitted.Reset()
		gauge := j.gauges[s.link]
		if gauge != nil {
			gauge.begin(dueCall, 0)
		}
		worked, err := s.instance.Advance(s.emitted)
		if gauge != nil {
			gauge.end(dueCall, s.emitted.First(), nil)
		}
		if err != nil {
			j.err = fmt.Errorf("%s: %w", t.Links[s.link].Name, err)
			return t.abandonUnit(j)
		}
		t.carryAll(j, s.emitted.First(), nil, s.link)
		if j.err != nil {
			return t.abandonUnit(j)
		}
		if !worked {
			return nil
		}
		if err := t.drainAfter(j, index); err != nil {
			return err
		}
	}
}

// drainAfter drains the steps after one, the last first, because what a step
// holds is older than anything that it will be sent. Their watermarks stay.
func (t *Task) drainAfter(j *Job, index int) error {
	for later := len(t.stateful) - 1; later > index; later-- {
		if err := t.drain(j, later); err != nil {
			return err
		}
	}
	return nil
}
