package launch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/table/near"
)

// The most rows of a table that a search for near keys reads.
const (
	runEffort   = 50_000
	trialEffort = 1_000_000
)

// Question is an event to explain.
type Question struct {
	Input string // may be "" if there is only one
	Event []byte // a JSON object
	Key   string // its message key, if the input is a topic; "" for none
}

// QuestionError says that a Question is wrong.
type QuestionError struct{ error }

// ErrLoading is returned by what needs the tables while they are not ready.
var ErrLoading = errors.New("the tables are still loading")

// Explain follows an event through the steps, against the running tables. It
// touches no state, output or figure, and may be called from any goroutine.
func (e *Engine) Explain(q Question) (*explain.Explanation, error) {
	run := e.running.Load()
	if run == nil {
		return nil, ErrLoading
	}
	twin, err := e.twin()
	if err != nil {
		return nil, err
	}
	return twin.explain(q, run.tables, runEffort)
}

// twin compiles the pipeline again, so that its steps count and warn apart.
func (e *Engine) twin() (*Engine, error) {
	options := e.options
	options.Log = slog.New(slog.DiscardHandler)
	options.layout = e.chain.Env.Layout.Clone() // the rules in the tables were compiled for it
	return newTrial(e.pipeline, options)
}

// Explain is [Engine.Explain] for a pipeline that is not running. It loads the
// tables, and reads no input.
func Explain(ctx context.Context, p *config.Pipeline, options Options, q Question) (_ *explain.Explanation, err error) {
	e, err := newTrial(p, options)
	if err != nil {
		return nil, err
	}
	if _, err := e.inputOf(q); err != nil {
		return nil, err
	}
	defer func() { err = e.hideSecrets(errors.Join(err, e.close())) }()
	tables, err := e.loadTrialTables(ctx)
	if err != nil {
		return nil, err
	}
	return e.explain(q, tables, trialEffort)
}

func (e *Engine) loadTrialTables(ctx context.Context) (load.Set, error) {
	tables, err := e.loadScratchTables(ctx, e.inShards)
	if err != nil {
		return nil, err
	}
	return tables, e.checkFileNames(ctx, tables)
}

// loadScratchTables keeps no rows for later, and reports no bad ones to on_error.
func (e *Engine) loadScratchTables(ctx context.Context, elsewhere func(*config.Table) bool) (load.Set, error) {
	scratch := new(storage)
	e.makeTemporary(scratch)
	return e.loadTablesBut(ctx, ctx, scratch, nil, elsewhere)
}

func (e *Engine) inputOf(q Question) (int, error) {
	input, err := sandbox.FindInput(e.pipeline, q.Input)
	if err != nil {
		return 0, &QuestionError{err}
	}
	if err := event.NewBatch(new(event.Layout)).Add().Load(q.Event); err != nil {
		return 0, &QuestionError{fmt.Errorf("the event is not a JSON object: %w", err)}
	}
	if settings := &e.pipeline.Inputs[input]; q.Key != "" && !config.ReadsTopics(&settings.Source) {
		return 0, &QuestionError{fmt.Errorf("input %s is not a topic, so its events have no message key", settings.Name)}
	}
	return input, nil
}

func (e *Engine) explain(q Question, tables load.Set, effort int64) (*explain.Explanation, error) {
	input, err := e.inputOf(q)
	if err != nil {
		return nil, err
	}
	cfg := explain.Config{Chain: e.chain, Tables: e.chain.Env.NewTables(), Near: e.nearTables(tables, effort), Now: event.TimeOf(time.Now())}
	tables.Pin(cfg.Tables)
	for i, view := range cfg.Tables.Views {
		cfg.Tables.CurrentAsOf[i] = cfg.Now
		if view == nil {
			return nil, errorOf(ErrRefused, "table %s is sharded, so no instance holds it whole; use garnish explain, which loads it", e.pipeline.Tables[i].Name)
		}
	}
	record := source.Record{JSON: event.Compact(q.Event[:len(q.Event):len(q.Event)], new(event.Arena))}
	if src := &e.pipeline.Inputs[input].Source; config.ReadsTopics(src) {
		if err := addMessage(&record, q.Key, src, cfg.Now); err != nil {
			return nil, &QuestionError{err}
		}
	}
	explanation, err := explain.Trace(cfg, e.inputs[input].Intake, record)
	if err != nil {
		return nil, e.hideSecrets(err)
	}
	for i, result := range explanation.Results {
		explanation.Results[i].Error = e.redact(result.Error)
	}
	return explanation, nil
}

// addMessage makes a question's event the first record of its topic, which its field _topic may name.
func addMessage(r *source.Record, key string, src *config.Source, now event.Time) error {
	topic := config.TrialTopic(src)
	if named := event.Member(r.JSON, "_topic"); named != nil {
		topic = string(event.Text(named))
		if !config.Selects(src, topic) {
			return fmt.Errorf("the input does not read topic %s", topic)
		}
		rest := []byte{'{'}
		for name, value := range event.Members(r.JSON) {
			if string(event.Text(name)) != "_topic" {
				rest = event.AppendMember(rest, name, value)
			}
		}
		r.JSON = slices.Concat(rest, []byte("}"))
	}
	r.Message = &event.Message{Timestamp: now, Position: event.PositionOf(topic, 0, 0)}
	if key != "" {
		r.Message.Key = []byte(key)
	}
	return record.Format(src.KeyFormat).Typed(r.Message)
}

func (e *Engine) nearTables(tables load.Set, effort int64) []near.Table {
	pinned := e.chain.Env.NewTables()
	all := make([]near.Table, len(tables))
	tables.Pin(pinned)
	for i, held := range tables {
		all[i] = (near.Table{View: pinned.Views[i], Effort: effort})
		if held != nil {
			all[i].Rows, all[i].Count = held.Browse()
		}
	}
	return all
}

// hinter is a step that can tell the likely causes of its misses.
type hinter interface {
	Hint(tables []near.Table, summary *report.Summary)
}

// addHints is for the end of a run, while the tables are still open.
func (e *Engine) addHints(summary *report.Summary) {
	effort := int64(runEffort)
	if e.trial {
		effort = trialEffort
	}
	tables := e.nearTables(e.running.Load().tables, effort)
	for _, link := range e.chain.Links {
		if step, ok := link.Step.(hinter); ok {
			step.Hint(tables, summary)
		}
	}
}
