package process

import (
	"bytes"
	"errors"
	"strconv"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

var deleted = []byte("true")

// Revisable implements host.Task.
func (c *call) Revisable() bool { return c.plan.reviser != nil }

// Withdraw implements host.Task.
func (c *call) Withdraw(e *event.Event) {
	if !c.plan.revises {
		c.Fail(errors.New("an event was withdrawn by a step that does not call Setup.Withdraws"))
		return
	}
	c.withdraw(e)
}

// withdraw returns the notice, which follows a retraction if a later step needs one.
func (c *call) withdraw(e *event.Event) (notice *event.Event) {
	notice = e
	if c.Revisable() && c.plan.reviser.Retracts && e.Fate == event.Active && !c.Trial {
		notice = e.Fork()
		e.Change = event.Retraction
	}
	if c.last == e {
		c.last = notice
	}
	if !c.Trial {
		notice.Change = event.Provisional
	}
	c.Fail(notice.Set(c.Path(config.Deleted), deleted))
	return notice
}

// Revise implements host.Task. Nothing says which of the new events stands for which of
// the old. So if there are fewer, all of the old are deleted first.
func (c *call) Revise(earlier host.Result, emit func()) host.Result {
	var notices []*event.Event
	for _, old := range earlier.Events {
		notices = append(notices, c.withdraw(c.emitAgain(old)))
	}
	before := c.last
	emit()
	result := host.Result{Next: earlier.Next + 1}
	for e := before; e != c.last; {
		if e == nil {
			e = c.out.First()
		} else {
			e = e.Next()
		}
		if e.Fate == event.Dropped || e.Change != event.Insert {
			continue
		}
		if earlier.Next > 0 {
			c.Fail(e.Set(c.Path(config.Revision), e.Arena().Copy(strconv.AppendInt(nil, int64(earlier.Next), 10))))
		}
		result.Events = append(result.Events, c.kept(e))
	}
	if len(result.Events) >= len(notices) {
		for _, notice := range notices {
			notice.Fate = event.Dropped
		}
	}
	if earlier.Next == 0 && len(result.Events) == 0 {
		return earlier
	}
	return result
}

func (c *call) kept(e *event.Event) host.Emitted {
	kept := host.Emitted{Event: bytes.Clone(e.JSON()), Time: e.Time, Input: e.Input}
	if e.Fate == event.Routed {
		kept.Output = c.plan.env.Pipeline.Outputs[e.Output].Name
	}
	if e.Message != nil {
		kept.MessageKey = bytes.Clone(e.Message.Key)
	}
	return kept
}

func (c *call) emitAgain(old host.Emitted) *event.Event {
	e := c.Emit(old.Event)
	e.Time = old.Time
	e.Input = old.Input
	e.Message = nil
	if old.MessageKey != nil {
		e.Message = &event.Message{Key: old.MessageKey, Timestamp: event.NoTime}
	}
	if old.Output == "" {
		return e
	}
	e.Fate = event.Dropped // if an edit has taken its output away
	if output := c.plan.env.Output(old.Output); output >= 0 {
		e.Route(output)
	}
	return e
}
