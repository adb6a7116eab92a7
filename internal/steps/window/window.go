// Package window is the step that replaces events by an aggregate for each window.
//
// Apply reads each event's key and operands, on any core. Process adds them to
// the state of the window's kind, which sets timers, and Advance turns timers
// into results. A window that has been emitted is kept until the horizon passes its
// end, and is emitted again if a late event or a retraction changes it.
package window

import (
	"bytes"
	"cmp"
	"strings"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Window is a compiled window step.
type Window struct {
	keyclock.Key
	*report.Counters
	name       string
	settings   *config.Window
	env        *operator.Env
	aggregates aggregate.Set
	zone       *time.Location
	final      *event.Path
	keyLabels  [][]byte      // the key's fields that have no dots, as JSON strings
	wholeNames []*event.Path // each key field as one name, dots and all
	lateOutput int           // or -1

	// revises says that a window outlasts its result. Otherwise the watermark is its end:
	// the step has a limit of its own, or no event can come later.
	revises bool
	// retractable says that an earlier step may take back the events that it has sent.
	retractable bool
	reviser     *operator.Reviser
	latePolicy  *operator.LatePolicy

	noKey, notFinal, results, revised *atomic.Int64
}

// New compiles the step that messages call name.
func New(name string, settings *config.Window, env *operator.Env) (operator.Step, error) {
	w := &Window{
		Key: keyclock.NewKey(env, settings.Key), Counters: report.NewCounters(name),
		name: name, settings: settings, env: env,
		final: env.Layout.Path(config.WindowFinal), lateOutput: -1,
	}
	w.retractable = env.AskForRetractions()
	w.revises = w.mayRevise()
	w.reviser = new(operator.Reviser)
	if w.revises {
		w.reviser = env.NewReviser()
	}
	w.latePolicy = env.NewLatePolicy(w.Counters)
	w.noKey = w.Counter(report.NoKey)
	w.notFinal, w.results = w.Counter("not_final"), w.Counter("results")
	w.revised = w.Counter("revised")
	if settings.Late != "" {
		w.lateOutput = env.Output(settings.Late)
	}
	for _, field := range w.Fields {
		w.wholeNames = append(w.wholeNames, env.Layout.Field(field))
		if !strings.Contains(field, ".") {
			w.keyLabels = append(w.keyLabels, event.AppendString(nil, field))
		}
	}
	var err error
	w.zone, err = eventtime.LoadZone(settings.Zone)
	if err == nil {
		w.aggregates, err = aggregate.Compile(settings.Compute, env.Layout)
	}
	return w, err
}

// mayRevise reports whether an event can change a window that has been emitted.
func (w *Window) mayRevise() bool {
	switch {
	case config.SetsOwnLimit(w.env.Pipeline, w.settings):
		return false
	case w.retractable || w.env.ResumesAfterEnd():
		return true
	case w.settings.Count > 0 && w.settings.TTL == 0 && w.settings.Early == 0:
		return false
	}
	return w.env.HasLateEvents()
}

// mayDelete reports whether a window that has been emitted can lose its start or all its events.
func (w *Window) mayDelete() bool {
	return w.revises && (w.retractable || w.env.Deleted != nil || w.settings.Session > 0 || w.settings.Count > 0)
}

// UsesEventTime implements operator.Stateful.
func (*Window) UsesEventTime() bool { return true }

// marksFinal reports whether a window may have results that are not final.
func (w *Window) marksFinal() bool { return w.settings.Early > 0 || w.settings.AllowLate > 0 }

// Apply implements operator.Step.
func (w *Window) Apply(tables *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		e.Note = w.prepare(e, tables.Lookup)
		if e.Note != nil {
			e.Fate = event.Held
		}
	}
}

// prepare returns an event's key, its source if it can be retracted, and its operands, or gives it a fate.
func (w *Window) prepare(e *event.Event, lookup expr.Lookup) []byte {
	if e.Change == event.Provisional || string(e.Get(w.final)) == "false" {
		e.Fate = event.Dropped // the final result of that window counts in its place
		w.notFinal.Add(1)
		return nil
	}
	arena := e.Arena()
	key, ok := w.AppendKey(arena.Tail(), e)
	if !ok {
		e.Fate = event.Dropped
		w.noKey.Add(1)
		return nil
	}
	key = arena.Keep(key)
	operands, err := w.aggregates.Read(e, lookup)
	if err != nil && e.Change != event.Retraction { // its source may yet tell which event it takes back
		e.Fail(err)
		return nil
	}
	if !w.retractable {
		return arena.Keep(append(event.AppendSized(arena.Tail(), key), operands...))
	}
	source := sourceOf(e)
	return arena.Keep(append(event.AppendSized(event.AppendSized(arena.Tail(), key), source), operands...))
}

// maxSourceBytes bounds what sourceOf adds to the state of each event.
const maxSourceBytes = 256

// sourceOf returns the key fields of an earlier window's result, which come before
// its bounds, or nil for any other event.
func sourceOf(e *event.Event) []byte {
	before, _, found := bytes.Cut(e.JSON(), []byte(`"`+config.WindowStart+`":`))
	if !found || len(before) > maxSourceBytes {
		return nil
	}
	return before
}

// Reshape implements operator.Step.
func (w *Window) Reshape(shapes *scope.Scope) error {
	shapes.Read("key", w.Fields...)
	w.aggregates.ReadNames(shapes)
	events := shapes.Events
	result := &shape.Shape{Closed: true}
	for _, field := range w.Fields {
		result.Put(field, shape.Cell(), true)
	}
	result.Put(config.WindowStart, shape.Cell(), true)
	result.Put(config.WindowEnd, shape.Cell(), true)
	for i := range w.aggregates {
		a := &w.aggregates[i]
		result.Put(a.Name, a.Shape(events), true)
	}
	if w.marksFinal() {
		result.Put(config.WindowFinal, shape.Cell(), true)
	}
	if w.revises {
		result.Put(config.Revision, shape.Cell(), true)
		w.latePolicy.Reshape(shapes)
	}
	if w.mayDelete() {
		result.Put(config.Deleted, shape.Cell(), true)
	}
	if w.lateOutput >= 0 {
		shapes.Outputs[w.lateOutput].Merge(events)
	}
	if !shapes.Certain {
		result.Merge(events)
		result.Sampled = events.Sampled
	}
	*events = *result
	return nil
}

// reach returns how long after an event's time its windows may still be open.
func (w *Window) reach() time.Duration {
	length := cmp.Or(w.settings.Tumble, w.settings.Session)
	if w.settings.Slide != nil {
		length = w.settings.Slide.Size
	}
	reach := event.Time(length).Add(w.settings.AllowLate)
	if config.Months(length) > 0 {
		reach = reach.Add(3 * day) // no run of months is further from its mean
	}
	return time.Duration(reach)
}
