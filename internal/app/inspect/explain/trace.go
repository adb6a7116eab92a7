package explain

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/delta"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/steps/correct"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/near"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

const (
	maxBranches = 20
	maxLookups  = 50 // by expressions, in one step
)

// Config is a chain that nothing else is using, and the tables to run it against.
type Config struct {
	Chain  *task.Chain
	Tables *catalog.Tables
	Near   []near.Table
	Now    event.Time
}

// explainer is a step that can say which rows an event would find, and why not.
type explainer interface {
	Explain(tables []near.Table, e *event.Event) ([]report.Lookup, error)
}

type tracer struct {
	Config
	Explanation
	pipeline *config.Pipeline
	step     *Step // the one under way
}

// Trace follows the event of a record. Steps that keep state start with none.
func Trace(cfg Config, input *intake.Intake, record source.Record) (*Explanation, error) {
	t := &tracer{Config: cfg, pipeline: cfg.Chain.Env.Pipeline}
	t.Input = input.Name
	t.Event = record.JSON
	t.watchLookups()

	e := event.NewBatch(t.Chain.Env.Layout).Add()
	e.Place = event.Place{Origin: input.Name, Line: 1}
	t.step = &Step{Step: readStep, Kind: "input"}
	input.Read(e, &record, t.Tables.Lookup)
	events := t.conclude(withMessage(record.JSON, record.Message), event.NoTime, []*event.Event{e})
	return t.follow(events, 0)
}

// follow takes events from a link to their ends.
func (t *tracer) follow(events []*event.Event, from int) (*Explanation, error) {
	for link := from; link < len(t.Chain.Links); link++ {
		var next []*event.Event
		for branch, e := range events {
			if e.Branch != t.Chain.Links[link].Branch {
				next = append(next, e)
				continue
			}
			t.step = &Step{Step: t.Chain.Links[link].Name, Kind: config.Kind(t.pipeline.Steps[link])}
			if len(events) > 1 {
				t.step.Branch = branch + 1
			}
			before := withRecord(e)
			at := e.Time
			emitted, err := t.apply(link, e)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.step.Step, err)
			}
			for _, made := range emitted {
				made.Branch = t.Chain.Links[link].Branch
			}
			next = append(next, t.conclude(before, at, emitted)...)
		}
		events = next[:min(len(next), maxBranches)]
		t.Unfollowed += len(next) - len(events)
	}
	for _, e := range events {
		t.Results = append(t.Results, resultOf(t.Chain, e, t.Chain.DefaultOutput, ""))
	}
	return &t.Explanation, nil
}

// resultOf returns the end of an event that a step, or the end of the chain, sends to an output.
func resultOf(chain *task.Chain, e *event.Event, output int, step string) Result {
	pipeline := chain.Env.Pipeline
	result := Result{Fate: written, Step: step, Output: pipeline.Outputs[output].Name, Event: e.JSON()}
	if records := chain.Records[output]; records != nil {
		var err error
		result.Record, err = records.Preview(e)
		if err != nil {
			return Result{Fate: failed, Step: "write", Output: pipeline.OnError, Error: err.Error()}
		}
	}
	return result
}

func failureOf(chain *task.Chain, e *event.Event, step string) Result {
	result := Result{Fate: failed, Step: step, Error: e.Err.Error()}
	if _, fatal := errors.AsType[*event.FatalError](e.Err); !fatal {
		result.Output = chain.Env.Pipeline.OnError
	}
	return result
}

// withRecord returns an event with its key and headers as fields, so that edits of those show as changes.
func withRecord(e *event.Event) []byte { return withMessage(e.JSON(), e.Message) }

func withMessage(value []byte, m *event.Message) []byte {
	if m == nil {
		return value
	}
	arena := new(event.Arena)
	parts := record.Preview{Key: m.KeyValue(arena)}
	if len(m.Headers) > 0 {
		parts.Headers = m.HeadersValue(arena)
	}
	return parts.AppendTo(nil, value)
}

// watchLookups notes each lookup() that an expression makes.
func (t *tracer) watchLookups() {
	lookup := t.Tables.Lookup
	t.Tables.Lookup = func(e *event.Event, table string, key []byte) ([]byte, error) {
		row, err := lookup(e, table, key)
		if err == nil && len(t.step.Lookups) < maxLookups {
			asked := report.Lookup{Table: table, Row: bytes.Clone(row)}
			asked.Key = append(asked.Key, bytes.Clone(key))
			if event.IsNull(key) {
				asked.Key[0], asked.Reason = event.Null, "no_key"
			} else if row == nil {
				asked.Reason = "unknown_key"
			}
			t.step.Lookups = append(t.step.Lookups, asked)
		}
		return row, err
	}
}

// apply returns every event that a link makes of e, whatever its fate.
func (t *tracer) apply(index int, e *event.Event) ([]*event.Event, error) {
	link := &t.Chain.Links[index]
	end := e.Next()
	if link.When != nil {
		applies, err := link.When.Bool(e, t.Tables.Lookup)
		t.step.Skipped = !applies && err == nil
		if err != nil {
			e.Fail(fmt.Errorf("when: %w", err))
		}
		if !applies || err != nil {
			return []*event.Event{e}, nil
		}
	}
	if keeper, ok := link.Step.(*correct.Step); ok { // the steps that it would take the event through are shown one by one
		t.noteID(keeper, e)
		return []*event.Event{e}, nil
	}
	if err := t.inspect(index, e); err != nil {
		return nil, err
	}
	before := ruleSet(link.Step)
	link.Step.Apply(t.Tables, []*event.Event{e})
	defer func() { t.step.noteRules(before, ruleSet(link.Step)) }()
	if e.Fate == event.Held {
		return t.process(index, e, end)
	}
	return span(e, end), nil
}

// inspect notes what a step will go by.
func (t *tracer) inspect(index int, e *event.Event) (err error) {
	switch s := t.Chain.Links[index].Step.(type) {
	case explainer:
		lookups, err := s.Explain(t.Near, e)
		t.step.Lookups = append(t.step.Lookups, lookups...)
		return err
	case operator.Keyed:
		key, ok := s.AppendKey(nil, e)
		parts := len(s.Partitioning())
		if !ok {
			t.step.Notes = append(t.step.Notes, "the event has no key")
		} else if parts > 0 {
			t.step.Key = new(showKey(key, parts))
		}
	}
	return nil
}

// showKey allows for a step whose key has fewer parts than it has key fields.
func showKey(key []byte, parts int) string {
	rest := key
	ok := parts > 1
	for i := 0; i < parts && ok; i++ {
		_, rest, ok = event.CutSized(rest)
	}
	if !ok {
		parts = 1
	}
	return event.KeyString(key, parts)
}

// conclude finishes the step under way, and returns the events that go on.
func (t *tracer) conclude(before []byte, at event.Time, emitted []*event.Event) (active []*event.Event) {
	if slices.ContainsFunc(emitted, func(e *event.Event) bool { return !isDropped(e) }) {
		emitted = slices.DeleteFunc(emitted, isDropped) // the event has given way to others
	}
	for _, e := range emitted {
		result := Result{Step: t.step.Step}
		t.Chain.Enter(e)
		switch e.Fate {
		case event.Routed:
			result = resultOf(t.Chain, e, e.Output, t.step.Step)
		case event.Failed:
			result = failureOf(t.Chain, e, t.step.Step)
		case event.Dropped:
			result.Fate = dropped
		default:
			active = append(active, e)
			continue
		}
		if len(t.Results) < maxBranches {
			t.Results = append(t.Results, result)
		} else {
			t.Unfollowed++
		}
	}
	first := slices.IndexFunc(emitted, func(e *event.Event) bool { return e.Fate == event.Active || e.Fate == event.Routed })
	if first >= 0 && len(active) <= 1 {
		e := emitted[first]
		if len(active) == 1 {
			e = active[0]
		}
		t.step.Changes = delta.Between(before, withRecord(e))
		if e.Time != at && e.Time != event.NoTime {
			t.step.Time = string(e.Time.AppendRFC3339(nil))
		}
	}
	t.step.Emitted = len(active)
	t.Steps = append(t.Steps, *t.step)
	return active
}

func span(first, end *event.Event) (events []*event.Event) {
	for e := first; e != end; e = e.Next() {
		events = append(events, e)
	}
	return events
}
