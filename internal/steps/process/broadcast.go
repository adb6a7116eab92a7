package process

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// OnBroadcast implements host.Planner.
func (p *Plan) OnBroadcast(input string, handle host.Handler) {
	p.checkInput(input)
	if p.HasWhen { // every task would pass on its copy of an event that the step skips
		p.refuse("it sends the events of %s to every task, so it cannot have when; filter in an earlier step, or in the handler", input)
	}
	p.broadcasts = append(p.broadcasts, route{input: input, handle: handle, isBroadcast: true})
}

// Broadcasts implements operator.Broadcaster.
func (s *Step) Broadcasts() bool { return len(s.plan.broadcasts) > 0 }

// IsBroadcast implements operator.Broadcaster.
func (s *Step) IsBroadcast(e *event.Event) bool {
	r := s.plan.routeOf(e.Input)
	return r != nil && r.isBroadcast
}
