package step

import "example.com/garnish/internal/steps/process/host"

// Sweep calls a handler for every key that has state, with a payload.
type Sweep[P any] struct{ sweep *host.Sweep }

// NewSweep declares a Sweep. Use struct{} for no payload.
func NewSweep[P any](s *Setup, name string, visit func(c Context, payload P) error) Sweep[P] {
	sweep := &host.Sweep{Name: name, Visit: withPayload(name, visit)}
	s.plan.AddSweep(sweep)
	return Sweep[P]{sweep}
}

// Start has the task's keys visited, in no order, before the step takes another
// event. That may span many commits, and goes on after a restart. Sweeps with equal
// payloads that start together, as for the rows of one reload, are done as one.
func (s Sweep[P]) Start(c Context, payload P) {
	c.call.Task.StartSweep(s.sweep, encode(c, s.sweep.Name, payload))
}
