package process

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

var errNoKey = errors.New("there is no key here, so only state that is PerTask can be used")

// call is the engine's side of a host.Call.
type call struct {
	host.Call

	plan  *Plan
	ctx   *operator.Context
	clock *keyclock.Clock
	// clearings has the keys whose state is being removed; see clearing.go.
	clearings *state.Timers

	key      []byte
	hasKey   bool
	hidden   extent      // the key's pieces that have yet to be removed
	wrote    bool        // to the key's state
	overtime byte        // see SetTimer
	sweep    *host.Sweep // the one that the call is for
	tried    []change    // what a trial has done to state

	out    *event.Batch // takes what is emitted, if there is no Event
	last   *event.Event // what was last emitted, or Event
	latest event.Time   // the greatest time of any event in this task
	// maySweep is false only if no sweep is under way.
	maySweep bool

	listings map[int]listing // by table

	piece, stored []byte
	arena         event.Arena
}

// Key implements host.Task.
func (c *call) Key() (key []byte, parts int) {
	if !c.hasKey {
		return nil, 0
	}
	return c.key, c.plan.keyParts()
}

// needKey reports whether there is a key, and fails the call if not.
func (c *call) needKey() bool {
	if !c.hasKey {
		c.Fail(errNoKey)
	}
	return c.hasKey
}

// Now implements host.Task.
func (c *call) Now() event.Time { return c.ctx.Now }

// Emit implements host.Task.
func (c *call) Emit(text []byte) *event.Event {
	var e *event.Event
	if c.Event == nil {
		e = c.out.Add()
		e.Place.Origin = c.plan.Name
	} else {
		e = c.last.Fork()
		e.Fate, e.Hidden = event.Active, nil
	}
	c.last = e
	e.Time = c.Time
	e.Newest = event.NoTime
	e.Input = cmp.Or(c.plan.Input, c.Input)
	e.Change = event.Insert
	if c.Trial {
		e.Change = c.Event.Change
	}
	if len(text) == 0 || text[0] != '{' {
		c.Fail(fmt.Errorf("emit: an event must be an object, not %s", event.KindOf(text)))
		text = []byte("{}")
	}
	c.Fail(e.Load(e.Arena().Copy(text)))
	return e
}

// run runs a handler, unless the call has failed.
func (c *call) run(handle host.Handler) {
	if c.Err == nil && handle != nil {
		c.Fail(guarded(handle, &c.Call))
	}
}

// guarded turns a panic into an error that says where it was.
func guarded[T any](f func(T) error, argument T) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic at %s: %v", panicSite(), cause)
		}
	}()
	return f(argument)
}

func panicSite() string {
	const ownFrames = 3 // Callers, panicSite and the deferred function
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
