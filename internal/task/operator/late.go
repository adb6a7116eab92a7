package operator

import (
	"fmt"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
)

// LatePolicy is what one step does about late events, and how it tells of them.
// It is safe for concurrent use. A step calls one method for each late event,
// with the watermark that the event is behind.
type LatePolicy struct {
	env  *Env
	step string
	late *atomic.Int64
}

// NewLatePolicy is called while a step is being built.
func (env *Env) NewLatePolicy(step string, counters *report.Counters) *LatePolicy {
	return &LatePolicy{env: env, step: step, late: counters.Counter(report.Late)}
}

// Counted is for an event that counts all the same.
func (l *LatePolicy) Counted(_ *event.Event, _ event.Time) { l.late.Add(1) }

// Incomplete is for an event whose features lack state that is gone.
func (l *LatePolicy) Incomplete(_ *event.Event, _ event.Time) { l.late.Add(1) }

// Discard is for an event that the step's own settings leave out. It goes to an
// output, or nowhere if that is -1.
func (l *LatePolicy) Discard(e *event.Event, _ event.Time, output int) {
	l.late.Add(1)
	e.Fate = event.Dropped
	if output >= 0 {
		e.Route(output)
	}
}

// Refuse is for an event that cannot count, because the state that it needs is
// behind the horizon. It goes where its input's late says, or else it fails.
func (l *LatePolicy) Refuse(e *event.Event, watermark event.Time) {
	input := &l.env.Pipeline.Inputs[l.env.inputOf(e)]
	if input.Late != "" {
		l.Discard(e, watermark, l.env.Output(input.Late))
		return
	}
	l.late.Add(1)
	limit := config.LateLimit(l.env.Pipeline, input).Round(time.Second)
	e.Fail(fmt.Errorf("the time %s is too far behind the newest to be counted; raise late_limit (%v) on input %s, or set late there to an output or to drop",
		e.Time.AppendRFC3339(nil), limit, input.Name))
}

// Reshape follows the events that are refused. It comes before the step changes their shape.
func (l *LatePolicy) Reshape(shapes *scope.Scope) {
	for _, input := range l.env.Pipeline.Inputs {
		if output := l.env.Output(input.Late); output >= 0 {
			shapes.Outputs[output].Merge(shapes.Events)
		}
	}
}
