package operator

import (
	"fmt"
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
	env    *Env
	events *report.LateEvents
	recent *report.Sampler
}

// NewLatePolicy is called while a step is being built.
func (env *Env) NewLatePolicy(counters *report.Counters) *LatePolicy {
	return &LatePolicy{env: env, events: counters.LateEvents(env.Warner), recent: env.Notables.Sampler(report.LateEvent, counters.StepName())}
}

// Counted is for an event that counts all the same.
func (l *LatePolicy) Counted(e *event.Event, watermark event.Time) {
	l.note(report.Counted, e, watermark)
}

// Incomplete is for an event whose features lack state that is gone.
func (l *LatePolicy) Incomplete(e *event.Event, watermark event.Time) {
	l.note(report.Incomplete, e, watermark)
}

// Discard is for an event that the step's own settings leave out. It goes to an
// output, or nowhere if that is -1.
func (l *LatePolicy) Discard(e *event.Event, watermark event.Time, output int) {
	if output < 0 {
		l.note(report.Dropped, e, watermark)
		e.Fate = event.Dropped
		return
	}
	l.note(report.Routed, e, watermark)
	e.Route(output)
}

// Refuse is for an event that cannot count, because the state that it needs is
// behind the horizon. It goes where its input's late says, or else it fails.
func (l *LatePolicy) Refuse(e *event.Event, watermark event.Time) {
	input := &l.env.Pipeline.Inputs[l.env.inputOf(e)]
	if input.Late != "" {
		l.Discard(e, watermark, l.env.Output(input.Late))
		return
	}
	l.note(report.Failed, e, watermark)
	at, limit := e.Time.AppendRFC3339(nil), config.LateLimit(l.env.Pipeline, input)
	if e.Time < l.env.HorizonOf(e) {
		e.Fail(fmt.Errorf("the time %s is more than late_limit (%v) behind %s, the newest so far; raise late_limit on input %s, or set late there to an output or to drop",
			at, limit, e.Newest.AppendRFC3339(nil), input.Name))
		return
	}
	e.Fail(fmt.Errorf("the state for the time %s is gone: it was let go past late_limit, or by an earlier version, and raising that limit does not bring it back; set late on input %s to an output or to drop",
		at, input.Name))
}

// note goes by the newest time that the event's partition had had, unless silence
// has taken the watermark further.
func (l *LatePolicy) note(outcome report.Outcome, e *event.Event, watermark event.Time) {
	if e.Change == event.Retraction {
		return // the revision that follows it is counted
	}
	newest := max(e.Newest, e.Time)
	if watermark != event.MaxTime {
		newest = max(newest, watermark)
	}
	behind := newest.Std().Sub(e.Time.Std())
	l.events.Add(outcome, behind)
	if count := l.recent.Draw(); count > 0 {
		example := fmt.Sprintf("%s is %v late", e.Place, behind.Round(time.Millisecond))
		l.recent.Add(report.Notable{Key: e.Input, Reason: string(outcome), Example: example, Count: count})
	}
}

// Reshape follows the events that are refused. It comes before the step changes their shape.
func (l *LatePolicy) Reshape(shapes *scope.Scope) {
	for _, input := range l.env.Pipeline.Inputs {
		if output := l.env.Output(input.Late); output >= 0 {
			shapes.Outputs[output].Merge(shapes.Events)
		}
	}
}
