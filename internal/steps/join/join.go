// Package join adds a table's rows to events.
package join

import (
	"strings"
	"sync"
	"time"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/shape"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/words"
)

// Join is the join step where nothing waits.
type Join struct {
	name   string
	table  *step.TableUse
	probes []probe // the key, then its alternates
	asOf   spec.AsOf
	maxAge time.Duration
	many   bool
	each   *event.Path // nil unless elements are joined
	target target
	miss   step.MissPolicy
	direct bool // placeHits can serve
	live   bool
	input  *spec.Source // the first, for advice on its format

	tally   tally
	scratch sync.Pool
}

// probe is one way to find a row.
type probe struct {
	fields  []*event.Path
	columns []string // nil for the table's key
	index   int
	words   func(table.View) *wordList // nil unless it matches words, with no index
}

// scratch is the memory of one call.
type scratch struct {
	answers  []answer
	queries  []table.Query
	askers   []int // askers[i] is the answer that queries[i] is for
	keys     []byte
	rows     [][]byte
	elements *event.Batch
	members  []*event.Event
	rest     []*event.Event
	finder   words.Finder
}

var matches = map[string]table.Match{"exact": table.Exact, "cidr": table.CIDR, "prefix": table.Prefix, "range": table.Range}

// New builds the step. name is what the summary calls it. The step is Stateful
// if events can wait in it.
func New(name string, cfg *spec.Join, env *step.Env) step.Step {
	j := &Join{name: name, table: env.Table(cfg.Table), asOf: cfg.AsOf, maxAge: cfg.MaxAge, many: cfg.Many}
	j.live, j.input = spec.Live(env.Pipeline), &env.Pipeline.Inputs[0].Source
	j.table.AsOf = j.table.AsOf || cfg.AsOf != spec.Latest
	if cfg.AsOf == spec.Before && j.maxAge > 1 {
		j.maxAge-- // queries are made a nanosecond before the event
	}
	if cfg.Each != "" {
		j.each = env.Layout.Path(cfg.Each)
	}
	for _, way := range append([]spec.Alternate{{Key: cfg.Key, Column: cfg.Column}}, cfg.Or...) {
		p := probe{fields: env.Paths(withinElement(way.Key, cfg.Each)), columns: way.Column}
		if cfg.Match == "words" {
			p.words, j.tally.ofTexts = j.compileWords(way.Column), true
		} else {
			p.index = j.table.Index(table.Index{Columns: way.Column, Match: matches[cfg.Match]})
		}
		j.probes = append(j.probes, p)
	}
	j.target, j.miss = newTarget(cfg, env), env.NewMissPolicy(cfg.OnMiss, cfg.Into, cfg.Table)
	j.direct = len(cfg.Key) == 1 && cfg.AsOf == spec.Latest && !cfg.Many && j.target.into != nil && j.target.fields == nil &&
		j.table.Spec.OnDemand == nil && j.probes[0].words == nil
	j.scratch.New = func() any { return &scratch{elements: event.NewBatch(env.Layout)} }
	if delayed := cfg.AsOf != spec.Latest && j.table.Spec.Delay > 0; j.live && (cfg.Wait != nil || delayed) {
		return keyedIfSharded(j, newWaiting(j, cfg, env))
	}
	return keyedIfSharded(j, nil)
}

// Apply implements step.Step.
func (j *Join) Apply(tables *step.Tables, events []*event.Event) {
	j.join(tables.Views[j.table.Number], events, settleNow)
}

// patience says what becomes of a miss that a later row could mend.
type patience uint8

const (
	settleNow patience = iota // it is a miss
	holdBack                  // the event is marked Held and is otherwise untouched
	supersede                 // it is a miss for the reason Superseded
)

func (j *Join) join(view table.View, events []*event.Event, p patience) {
	s := j.scratch.Get().(*scratch)
	defer j.scratch.Put(s)
	j.joinWith(s, view, events, p)
}

func (j *Join) joinWith(s *scratch, view table.View, events []*event.Event, p patience) {
	if j.each != nil {
		for _, e := range events {
			j.joinElements(s, view, e, p)
		}
		return
	}
	if j.direct && len(events) > 1 {
		events = j.placeHits(s, view, events)
	}
	if err := j.ask(s, view, events, p); err != nil {
		for _, e := range events {
			e.Fail(err)
		}
		return
	}
	for i, e := range events {
		switch a := &s.answers[i]; {
		case a.held:
			e.Fate = event.Held
		case j.place(e, a):
			j.decideMiss(e, a)
		}
	}
	j.tally.add(s.answers)
}

// place writes an answer into an event, and reports whether it was a miss.
func (j *Join) place(e *event.Event, a *answer) (missed bool) {
	err := j.target.put(e, a.row)
	if err == nil {
		err = j.miss.Note(e, a.reason)
	}
	if err != nil {
		e.Fail(err)
	}
	return err == nil && a.row == nil
}

// Reshape implements step.Step.
func (j *Join) Reshape(shapes *step.Shapes) error {
	if err := j.checkColumns(shapes); err != nil {
		return err
	}
	j.warnOfAbsentKey(shapes.Events)
	rows, array := shapes.Tables[j.table.Number], j.many || j.probes[0].words != nil
	if array && !j.givesRows() {
		rows = shape.Cell()
	}
	if j.each == nil {
		j.target.reshape(shapes.Events, rows, array, shapes.Certain)
	} else {
		j.target.reshape(shapes.Events.At(j.each.String()).Element(), rows, array, shapes.Certain)
		j.miss.NoteShape(shapes.Events.At(j.each.String()).Element())
	}
	j.miss.Reshape(shapes)
	return nil
}

func (j *Join) checkColumns(shapes *step.Shapes) error {
	for _, probe := range j.probes {
		for _, field := range probe.fields {
			if err := shapes.Events.Require(field.String(), "the events"); err != nil && j.each == nil {
				return &step.SettingError{Setting: "key", Err: err}
			}
		}
		for _, column := range probe.columns {
			if err := shapes.RequireColumn(j.table.Number, column); err != nil {
				return &step.SettingError{Setting: "column", Err: err}
			}
		}
	}
	for _, field := range j.target.fields {
		if err := shapes.RequireColumn(j.table.Number, field.column.String()); err != nil {
			return &step.SettingError{Setting: "fields", Err: err}
		}
	}
	return nil
}

// warnOfAbsentKey catches a misspelt key where events have no fixed columns. It
// is no error, since later events may have the field. A live input may have
// shown too few events to tell.
func (j *Join) warnOfAbsentKey(events *shape.Shape) {
	if j.live || j.each != nil || len(j.probes) > 1 || len(events.Names()) == 0 {
		return
	}
	for _, field := range j.probes[0].fields {
		path := field.String()
		if first, _, _ := strings.Cut(path, "."); events.Find(path) == nil && events.Find(first) == nil && !event.IsHiddenName(first) {
			j.target.warner.Warnf("absent key "+j.name, "%s: %v", j.name, events.MissingIn(j.input, path, "the first events"))
		}
	}
}
