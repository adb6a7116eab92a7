// Package recall is the state of rules that remember.
//
// Package features keeps the aggregates, in groups: those of one key that were first wanted
// together. This one keeps the stream (log.go), fills a new group from it before the next event
// is counted (fill.go), and knows which times each group lacks (ledger.go). In a finite
// run that is out of order, events wait until no earlier one can follow (sequencer.go).
//
// Every rule's key includes the step's, so all that an event needs is in the task that owns
// that, and there in one shard (shard.go).
package recall

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/fifo"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Step is what all tasks share. It is safe for concurrent use.
type Step struct {
	keyclock.Key
	name     string
	settings *config.Rules
	pool     *features.Pool
	env      *operator.Env
	lateness time.Duration // the longest of any input that has one

	incomplete, historyRows, refilled *atomic.Int64

	// missed is the latest time of an event that has gone by while the step slept, MinTime
	// if none of those had a time, and NoTime if there was none.
	missed atomic.Int64
	// sequences says that events wait in the step, so that it must see them all.
	sequences atomic.Bool
}

// New is called while the step that messages call name is being built.
func New(name string, settings *config.Rules, pool *features.Pool, env *operator.Env) *Step {
	s := &Step{Key: keyclock.NewKey(env, settings.Key), name: name, settings: settings, pool: pool, env: env, incomplete: pool.Counter("incomplete"), refilled: pool.Counter("refilled")}
	if settings.History != nil {
		s.historyRows = pool.Counter("history_rows")
	}
	s.missed.Store(int64(event.NoTime))
	for i := range env.Pipeline.Inputs {
		if lateness := config.Lateness(env.Pipeline, &env.Pipeline.Inputs[i]); lateness != config.NeverLate {
			s.lateness = max(s.lateness, lateness)
		}
	}
	return s
}

// Asleep reports that the step need not see events, while it has a demand that may be nil.
func (s *Step) Asleep(d *Demand) bool {
	return d == nil && !config.AlwaysRemembers(s.settings) && !s.sequences.Load()
}

// Miss is told of the events that go by while the step sleeps.
func (s *Step) Miss(events []*event.Event) {
	latest := event.NoTime
	for _, e := range events {
		latest = max(latest, e.Time, event.MinTime)
	}
	for was := s.missed.Load(); int64(latest) > was; was = s.missed.Load() {
		s.missed.CompareAndSwap(was, int64(latest))
	}
}

// CountIncomplete counts an event for which some rule's window lacks events.
func (s *Step) CountIncomplete() { s.incomplete.Add(1) }

// Demand is what some rules remember. A nil one is nothing.
type Demand struct {
	Queries []*features.Query
}

func (d *Demand) queries() []*features.Query {
	if d == nil {
		return nil
	}
	return d.Queries
}

// noKeyGroup is that of an event which lacks the step's key, and so every rule's.
const noKeyGroup = state.KeyGroups

func (s *Step) keyGroupOf(e *event.Event) int {
	key, ok := s.AppendKey(e.Arena().Tail(), e)
	if !ok {
		return noKeyGroup
	}
	return state.KeyGroup(key)
}

// Hold does, on any core, the part of counting an event that needs no state. Its note is then never nil.
// That has the key group in two bytes, and for each query whether an aggregate has failed, as one byte, and its reading as a field.
func (s *Step) Hold(e *event.Event, d *Demand, lookup expr.Lookup) {
	type result struct {
		reading []byte
		failed  byte
	}
	keyGroup := s.keyGroupOf(e)
	var few [16]result
	results := few[:0]
	for _, q := range d.queries() {
		reading, failed := q.Read(e, keyGroup, lookup)
		r := result{reading: reading}
		if failed {
			r.failed = 1
		}
		results = append(results, r)
	}
	note := binary.BigEndian.AppendUint16(e.Arena().Tail(), uint16(keyGroup))
	for _, r := range results {
		note = wire.AppendField(append(note, r.failed), r.reading)
	}
	e.Note = e.Arena().Keep(note)
	e.Fate = event.Held
}

func cutKeyGroup(note []byte) (keyGroup int, rest []byte) {
	return int(binary.BigEndian.Uint16(note)), note[2:]
}

func cutReading(note []byte) (reading []byte, failed bool, rest []byte) {
	reading, rest = wire.CutField(note[1:])
	return reading, note[0] != 0, rest
}

// Judge is the rules, within one task.
type Judge interface {
	// Demand puts the rules in some tables in force, and returns what they remember.
	Demand(tables *catalog.Tables) *Demand
	// Judge gives an event that has been counted its verdicts.
	Judge(e *event.Event, answers *Answers)
}

// Open starts the step's part in one task. awake says that the step needs state from the start.
// One that has never been awake stores nothing.
func (s *Step) Open(ctx *operator.Context, judge Judge, awake bool) (operator.Instance, error) {
	keyGroups, hasAny := s.usedOf(ctx.Groups)
	in := &instance{Step: s, ctx: ctx, judge: judge, keyGroups: keyGroups, bystander: !hasAny}
	in.answers.in = in
	if ctx.Trial {
		return in, in.openTrial()
	}
	if in.bystander || !awake && storedShards(ctx.Space.Local()) == nil {
		return in, nil
	}
	if err := in.openState(); err != nil {
		return nil, err
	}
	queue, err := fifo.Open(ctx.Store, ctx.Space)
	switch {
	case err != nil:
		return nil, err
	case s.env.Finite == nil && queue.Len() > 0 && config.Live(s.env.Pipeline):
		return nil, features.ErrUnfinished
	case awake && s.pool.Disorder() > 0 || queue.Len() > 0:
		s.sequences.Store(true)
		return newSequencer(in, queue), nil
	}
	return in, nil
}
