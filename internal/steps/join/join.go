// Package join adds a table's rows to events.
package join

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/join/words"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// Join is the join step where nothing waits.
type Join struct {
	name   string
	table  *catalog.TableUse
	probes []probe // the key, then its alternates
	asOf   config.AsOf
	maxAge time.Duration
	many   bool
	each   *event.Path // nil unless elements are joined
	target target
	miss   operator.MissPolicy
	direct bool // placeHits can serve
	live   bool
	// needsDecodedKey says that the key is the message's, and the table's are values.
	needsDecodedKey bool

	keepOrder string // the field that a wait keeps in order, or ""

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
func New(name string, cfg *config.Join, env *operator.Env) operator.Step {
	j := &Join{name: name, table: env.Table(cfg.Table), asOf: cfg.AsOf, maxAge: cfg.MaxAge, many: cfg.Many}
	j.tally.recent = env.Notables.Sampler(report.Missed, name)
	j.live = config.Live(env.Pipeline)
	if cfg.Wait != nil {
		j.keepOrder = cfg.Wait.KeepOrder
	}
	j.table.AsOf = j.table.AsOf || cfg.AsOf != config.Latest
	if cfg.AsOf == config.Before && j.maxAge > 1 {
		j.maxAge-- // queries are made a nanosecond before the event
	}
	if cfg.Each != "" {
		j.each = env.Layout.Path(cfg.Each)
	}
	for _, way := range append([]config.Alternate{{Key: cfg.Key, Column: cfg.Column}}, cfg.Or...) {
		p := probe{fields: keyPaths(env, withinElement(way.Key, cfg.Each)), columns: way.Column}
		if cfg.Match == "words" {
			p.words = j.compileWords(way.Column)
			j.tally.ofTexts = true
		} else {
			p.index = j.table.Index(table.Index{Columns: way.Column, Match: matches[cfg.Match]})
		}
		j.probes = append(j.probes, p)
	}
	j.noteKeyKinds(cfg, env.Pipeline)
	j.target = newTarget(cfg, env)
	j.miss = env.NewMissPolicy(cfg.OnMiss, cfg.Into, cfg.Table)
	j.direct = len(cfg.Key) == 1 && cfg.AsOf == config.Latest && !cfg.Many && j.target.into != nil && j.target.fields == nil &&
		j.table.Spec.OnDemand == nil && j.probes[0].words == nil
	j.scratch.New = func() any { return &scratch{elements: event.NewBatch(env.Layout)} }
	if delayed := cfg.AsOf != config.Latest && j.table.Spec.Delay > 0; j.live && (cfg.Wait != nil || delayed) {
		return keyedIfSharded(j, newWaiting(j, cfg, env))
	}
	return keyedIfSharded(j, nil)
}

// Apply implements operator.Step.
func (j *Join) Apply(tables *catalog.Tables, events []*event.Event) {
	j.join(tables.Views[j.table.Number], events, settleNow)
}

// missMode says what becomes of a miss that a later row could mend.
type missMode uint8

const (
	settleNow missMode = iota // it is a miss
	holdBack                  // the event is marked Held and is otherwise untouched
	supersede                 // it is a miss for the reason Superseded
)

func (j *Join) join(view table.View, events []*event.Event, p missMode) {
	s := j.scratch.Get().(*scratch)
	defer j.scratch.Put(s)
	j.joinWith(s, view, events, p)
}

func (j *Join) joinWith(s *scratch, view table.View, events []*event.Event, p missMode) {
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
	if a.refusal != nil {
		e.Fail(a.refusal)
		return false
	}
	err := j.target.put(e, a.row)
	if err == nil && a.row == nil {
		err = j.checkMessageKey(e)
	}
	if err == nil {
		err = j.miss.Note(e, a.reason)
	}
	if err != nil {
		e.Fail(err)
	}
	return err == nil && a.row == nil
}

// Reshape implements operator.Step.
func (j *Join) Reshape(shapes *scope.Scope) error {
	j.readNames(shapes)
	rows, array := shapes.Tables[j.table.Spec.Name], j.many || j.probes[0].words != nil
	if array && !j.givesRows() {
		rows = shape.Cell()
	}
	joined := shapes.Events
	if j.each != nil {
		objects := j.joinsObjects(shapes.Events)
		joined = shapes.Events.At(j.each.String()).Element()
		if !objects {
			joined.At(j.probes[0].fields[0].String())
		}
	}
	if err := j.target.reshape(shapes, joined, rows, array); err != nil {
		return err
	}
	if j.each != nil {
		j.miss.NoteShape(joined)
	}
	j.miss.Reshape(shapes)
	return nil
}

func (j *Join) readNames(shapes *scope.Scope) {
	var within shape.Path
	if j.each != nil {
		shapes.Read("each", j.each.String())
		within = append(shape.PathOf(j.each.String()), expr.EachElement)
	}
	for i, probe := range j.probes {
		way := ""
		if i > 0 {
			way = fmt.Sprintf("or[%d].", i-1)
		}
		shapes.ReadColumns(way+"column", j.table.Spec.Name, probe.columns...)
		if j.each != nil && !j.joinsObjects(shapes.Events) {
			continue // an element may be its own key
		}
		for _, field := range probe.fields {
			shapes.ReadPath(way+"key", slices.Concat(within, shape.PathOf(field.String())))
		}
	}
	for _, field := range j.target.fields {
		shapes.ReadColumns("fields", j.table.Spec.Name, field.column.String())
	}
	if j.keepOrder != "" {
		shapes.Read("wait.keep_order", j.keepOrder)
	}
}

// joinsObjects reports whether all the elements that have been seen are objects.
func (j *Join) joinsObjects(events *shape.Shape) bool {
	array := events.Find(j.each.String())
	return array != nil && array.Element().HasValues() && !array.Element().HasCells()
}
