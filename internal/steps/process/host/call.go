package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
)

// maxPaths bounds the cache of paths, whose names may come from data.
const maxPaths = 1024

// Call is one run of a handler. A task has one, which it uses again and again.
type Call struct {
	Task Task

	Event                    *event.Event // nil unless the call is for one
	Payload                  []byte       // of a timer or a sweep
	Before, After            []byte       // a changed row, or nil
	Time, Watermark, Horizon event.Time
	// Latest is the time of the key's latest event before the call, if the step has a ttl, or NoTime.
	Latest event.Time
	Input  string // of the events that the call emits
	// Trial says that the call's event counts in no state. Changes to state are undone
	// when the call ends, timers are left alone, and what is emitted is of the event's kind.
	Trial bool
	// TooLate has the call's event refused as past late_limit, unless the handler routes it.
	TooLate bool
	Err     error // the first failure
	// Scratch and Subkey are for the caller to build a value and its subkey in.
	Scratch, Subkey []byte

	layout *event.Layout
	paths  map[string]*event.Path
	probe  *event.Batch // for Tidy to validate in
}

// Task is what a call can ask of the task that runs it. State and timers are those
// of the call's key. A method that cannot do as asked fails the call. Bytes that one
// returns are valid until the next is called, and none keeps the bytes that it is given.
type Task interface {
	// Key returns the key and the number of its parts, which is 0 if there is none.
	Key() (key []byte, parts int)
	// Now returns the wall clock.
	Now() event.Time
	// Emit adds an event with a copy of text, which is nil only if the call has failed.
	Emit(text []byte) *event.Event
	// Withdraw turns an event that the call has emitted into the notice that an
	// earlier one with its text and time is deleted.
	Withdraw(e *event.Event)
	// Revise has what emit emits replace an earlier result, and returns the new one.
	Revise(earlier Result, emit func()) Result
	// Revisable reports whether an event could yet change what has been emitted.
	Revisable() bool

	// Get returns a value, or nil.
	Get(s *State, subkey []byte) []byte
	Set(s *State, subkey, value []byte)
	// Append adds a value to a list.
	Append(s *State, value []byte)
	Delete(s *State, subkey []byte)
	// Scan shows visit the elements from a subkey on, until it returns false.
	Scan(s *State, from []byte, visit func(subkey, value []byte) bool)
	Len(s *State) int
	IsEmpty(s *State) bool
	Clear(s *State)
	// ClearKey clears all of the key's state.
	ClearKey()

	SetTimer(t *Timer, at event.Time, payload []byte)
	DeleteTimer(t *Timer, at event.Time)
	StartSweep(s *Sweep, payload []byte)

	// Lookup returns the row, or nil, for a key whose parts are JSON values.
	Lookup(t *Table, at event.Time, parts [][]byte) []byte
	// RowOfKey returns the latest row that has the call's key, or nil.
	RowOfKey(t *Table) []byte
	// ScanTable shows visit the latest rows in order of their keys, until it returns false.
	ScanTable(t *Table, visit func(row []byte) bool)
}

// Result is what one call of a window's function, or of the handler for expiry, has emitted.
type Result struct {
	Next   int       // the revision of the result that would replace it; 0 if there has been none
	Events []Emitted `json:",omitempty"`
}

// Emitted is an event as it is kept, so that it can be taken back.
type Emitted struct {
	Event      json.RawMessage
	Time       event.Time
	Input      string `json:",omitempty"`
	Output     string `json:",omitempty"` // if it was routed
	MessageKey []byte `json:",omitempty"`
}

// NewCall returns the call of a task whose events have a layout.
func NewCall(task Task, layout *event.Layout) Call {
	return Call{Task: task, layout: layout, paths: map[string]*event.Path{}, probe: event.NewBatch(layout)}
}

// Fail fails the call, unless err is nil or it has failed already.
func (c *Call) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
}

// Path returns the path of a field of the events.
func (c *Call) Path(field string) *event.Path {
	path := c.paths[field]
	if path == nil {
		if len(c.paths) == maxPaths {
			clear(c.paths)
		}
		path = c.layout.Path(field)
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
