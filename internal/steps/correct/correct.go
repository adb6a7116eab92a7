// Package correct keeps results current. Its step is the first of a chain whose inputs have
// correct, and keeps the latest event of each id with what it looked up and what came of it.
//
// The step takes those events through the *section* itself: all the links that no step
// with state comes before. There an event's results depend on the event and the tables
// alone, so it can be taken through again at any time. Each lookup is filed in an index, with a
// hash of its answer. A lookup is *stale* if the table now answers otherwise, and
// its event is then revised. Nothing else records that work is owed: a task that starts
// finds it by going through the index, whatever happened before.
package correct

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// Step keeps events, and revises their results.
type Step struct {
	*report.Counters
	env    *operator.Env
	inputs []input
	live   bool

	// These are set by Cover.
	chain    *task.Chain
	ways     ways
	gates    []gate
	outputs  []output
	onward   []string // the branches that have links beyond the section
	bounds   []bound
	warmers  []operator.Warmer
	explodes bool

	revision, deleted, op *event.Path
	topic, partition      *event.Path    // nil unless an input mirrors a database
	messageKeys           [2]*event.Path // as it is, and as a table would take it
	evaluators            sync.Pool

	kept, waited, revised, deletions, rechecked, expired, superseded, uncorrectable *atomic.Int64
}

// input is one that has correct.
type input struct {
	name    string
	piece   []byte // of its records
	fields  []string
	id      []*event.Path
	keepFor time.Duration // 0 until it is deleted
	// mirrors says that its events are a database's changes, and so may be truncates.
	mirrors bool
}

// New builds the step, before any other of its chain. name is what messages call it.
func New(name string, env *operator.Env) *Step {
	s := &Step{Counters: report.NewCounters(name), env: env, live: config.Live(env.Pipeline)}
	for _, in := range env.Pipeline.Inputs {
		if c := in.Correct; c != nil {
			s.inputs = append(s.inputs, input{
				name: in.Name, piece: []byte(in.Name), fields: c.ID, id: idPaths(c.ID, env), keepFor: c.For,
				mirrors: in.Changelog == config.Debezium,
			})
		}
	}
	s.revision = env.Layout.Path(config.Revision)
	s.deleted = env.Layout.Path(config.Deleted)
	s.op = env.Layout.Path(opField)
	s.messageKeys = [...]*event.Path{env.Layout.Path(event.KeyName), env.Layout.RowKey(event.KeyName)}
	if s.Broadcasts() {
		s.topic, s.partition = env.Layout.Path("_topic"), env.Layout.Path("_partition")
	}
	s.evaluators.New = func() any { return s.newEvaluator() }
	env.NewReviser()
	env.AskForDeletions()

	s.kept = s.Counter("kept")
	s.waited = s.Counter("waited")
	s.revised = s.Counter("revised")
	s.deletions = s.Counter("deleted")
	s.rechecked = s.Counter("unchanged")
	s.expired = s.Counter("expired")
	s.superseded = s.Counter("superseded")
	s.uncorrectable = s.Counter("uncorrectable")
	return s
}

// idPaths takes a message key that is a struct, as Debezium's are, for its fields.
func idPaths(fields []string, env *operator.Env) []*event.Path {
	if len(fields) == 1 && fields[0] == event.KeyName {
		return []*event.Path{env.Layout.RowKey(event.KeyName)}
	}
	return env.Paths(fields)
}

// Cover is called once the chain's other steps have been built, and its outputs are settled.
// keeps reports that a step is certain to leave a field as it is.
func (s *Step) Cover(chain *task.Chain, keeps func(step *config.Step, field string) bool) {
	s.chain = chain
	chain.RowOf = s.rowOf
	s.ways = newWays(s.env.Tables)
	s.gates = gatesOf(chain.Links)
	for i := range s.env.Pipeline.Outputs {
		s.outputs = append(s.outputs, newOutput(&s.env.Pipeline.Outputs[i], s.env))
	}
	for i := 1; i < len(chain.Links); i++ {
		link := &chain.Links[i]
		if !link.Corrected {
			link.Filters = s.env.Pipeline.Steps[i].Filter != ""
			s.onward = append(s.onward, link.Branch)
		} else if warmer, ok := link.Step.(operator.Warmer); ok {
			s.warmers = append(s.warmers, warmer)
		}
	}
	s.onward = slices.Compact(s.onward)
	s.bounds = s.findBounds(keeps)
	s.explodes = slices.ContainsFunc(s.env.Pipeline.Steps, func(step config.Step) bool { return step.Explode != "" })
}

// inputNamed returns nil for one that is not corrected.
func (s *Step) inputNamed(name string) *input {
	for i := range s.inputs {
		if s.inputs[i].name == name {
			return &s.inputs[i]
		}
	}
	return nil
}

// Partitioning implements operator.Keyed.
func (s *Step) Partitioning() (fields []string) { return s.inputs[0].fields }

// AppendKey implements operator.Keyed.
func (s *Step) AppendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	in := s.inputNamed(e.Input)
	if in == nil {
		return dst, false
	}
	return e.AppendKey(dst, in.id, 0)
}

// UsesEventTime implements operator.Stateful.
func (s *Step) UsesEventTime() bool {
	expires := slices.ContainsFunc(s.inputs, func(in input) bool { return in.keepFor > 0 })
	return s.live && expires || slices.ContainsFunc(s.gates, func(g gate) bool { return g.eventClock })
}

// Reshape implements operator.Step.
func (s *Step) Reshape(shapes *scope.Scope) error {
	for _, in := range s.inputs {
		shapes.ReadOfInput("id", in.name, in.fields)
	}
	return nil
}

// Apply implements operator.Step. It holds each event that is to be kept, with its record for a
// note. Behind it come the results that go straight to outputs, which no state can change.
func (s *Step) Apply(tables *catalog.Tables, events []*event.Event) {
	v := s.evaluators.Get().(*evaluator)
	defer s.evaluators.Put(v)
	v.pin(tables)
	defer v.unpin()
	for _, step := range s.warmers {
		step.Warm(tables, events)
	}
	for _, e := range events {
		if s.IsBroadcast(e) {
			e.Fate, e.Note = event.Held, nil
			continue
		}
		var parts int
		v.id, parts = s.Identify(v.id[:0], e)
		if parts > 0 {
			v.hold(e)
		}
	}
}

// Identify appends an event's id, and says how many parts that has: none if the event is
// not to be kept. One that should have an id, and has none, fails.
func (s *Step) Identify(dst []byte, e *event.Event) (id []byte, parts int) {
	in := s.inputNamed(e.Input)
	if in == nil {
		return dst, 0
	}
	id, ok := e.AppendKey(dst, in.id, 0)
	if !ok {
		e.Fail(fmt.Errorf("the event lacks %s, which is its id", strings.Join(in.fields, " or ")))
		return dst, 0
	}
	return id, len(in.id)
}

// isDelete also holds for a row that does not meet its input's where, which comes as a retraction.
func (s *Step) isDelete(e *event.Event) bool {
	return e.Change == event.Retraction || string(e.Get(s.op)) == `"d"`
}
