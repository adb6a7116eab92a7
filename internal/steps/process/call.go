package process

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// mostPaths bounds the cache of paths, whose names may come from data.
const mostPaths = 1024

var errNoKey = errors.New("there is no key here, so only state that is PerTask can be used")

// Call is one run of a handler. A task has one, which it uses again and again.
type Call struct {
	Event           *event.Event // nil unless the call is for one
	Payload         []byte
	Before, After   []byte // a changed row, or nil
	Time, Watermark event.Time
	// Scratch and Place are for the caller to build a value and its place in.
	Scratch, Place []byte

	plan  *Plan
	ctx   *operator.Context
	clock *keyclock.Clock

	key      []byte
	hasKey   bool
	wrote    bool   // to the key's state
	overtime byte   // see Alarm.Set
	sweep    *Sweep // the one that the call is for
	err      error

	out    *event.Batch // takes what is emitted, if there is no Event
	last   *event.Event // what was last emitted, or Event
	latest event.Time   // the greatest time of any event in this task
	// maySweep is false only if no sweep is under way.
	maySweep bool

	paths         map[string]*event.Path
	piece, stored []byte
	arena         event.Arena
	probe         *event.Batch
}

// Fail fails the call, unless err is nil or it has failed already.
func (c *Call) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Key returns the key and the number of its parts, which is 0 if there is none.
func (c *Call) Key() (key []byte, parts int) {
	if !c.hasKey {
		return nil, 0
	}
	return c.key, c.plan.keyParts()
}

// needKey reports whether there is a key, and fails the call if not.
func (c *Call) needKey() bool {
	if !c.hasKey {
		c.Fail(errNoKey)
	}
	return c.hasKey
}

// Now returns the wall clock.
func (c *Call) Now() event.Time { return c.ctx.Now }

// Path returns the path of a field of the events.
func (c *Call) Path(field string) *event.Path {
	path := c.paths[field]
	if path == nil {
		if len(c.paths) == mostPaths {
			clear(c.paths)
		}
		path = c.plan.env.Layout.Path(field)
		c.paths[field] = path
	}
	return path
}

// Tidy checks JSON from an unknown source, and returns it as a value on one line.
func (c *Call) Tidy(text []byte) ([]byte, error) {
	c.probe.Reset()
	if len(text) > 0 && text[0] == '{' && !bytes.ContainsAny(text, "\r\n") {
		if e := c.probe.Add(); e.Load(text) == nil {
			return e.JSON(), nil
		}
	}
	if !utf8.Valid(text) {
		return nil, errors.New("the value is not UTF-8")
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, text)
	return compact.Bytes(), err
}

// Emit adds an event with a copy of text, which is nil only if the call has failed.
func (c *Call) Emit(text []byte) *event.Event {
	var e *event.Event
	if c.Event == nil {
		e = c.out.Add()
		e.Place.Origin = c.plan.Name
	} else {
		e = c.last.Fork()
		e.Fate, e.Hidden = event.Active, nil
	}
	c.last, e.Time = e, c.Time
	if c.plan.Input != "" {
		e.Input = c.plan.Input
	}
	if len(text) == 0 || text[0] != '{' {
		c.Fail(fmt.Errorf("emit: an event must be an object, not %s", event.KindOf(text)))
		text = []byte("{}")
	}
	c.Fail(e.Load(e.Arena().Copy(text)))
	return e
}

// ClearKey removes the key's state.
func (c *Call) ClearKey() {
	if c.needKey() {
		c.clock.Clear(c.key)
	}
}

// run runs a handler, unless the call has failed.
func (c *Call) run(handle Handler) {
	if c.err == nil && handle != nil {
		c.Fail(guarded(handle, c))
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
