package explain

import (
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/table/load"
)

// Question is an event to explain.
type Question struct {
	Input string // may be "" if there is only one
	Event []byte // a JSON object
	Key   string // its message key, if the input is a topic; "" for none
}

// QuestionError says that what was asked is wrong, and not the pipeline.
type QuestionError struct{ Err error }

func (e *QuestionError) Error() string { return e.Err.Error() }

// Check returns the number of the question's input, or a *QuestionError.
func (q Question) Check(p *config.Pipeline) (input int, err error) {
	input, err = sandbox.FindInput(p, q.Input)
	if err != nil {
		return 0, &QuestionError{err}
	}
	if err := event.NewBatch(new(event.Layout)).Add().Load(q.Event); err != nil {
		return 0, &QuestionError{fmt.Errorf("the event is not a JSON object: %w", err)}
	}
	settings := &p.Inputs[input]
	if q.Key != "" && !connectors.TraitsOf(&settings.Source).Topics {
		return 0, &QuestionError{fmt.Errorf("input %s is not a topic, so its events have no message key", settings.Name)}
	}
	return input, nil
}

// Answer follows the question's event through a plan that nothing else is using.
// Every table must be loaded. It touches no state and no output.
func (q Question) Answer(p *plan.Plan, tables load.Set, effort Effort) (*Explanation, error) {
	now := event.TimeOf(time.Now())
	input, record, err := q.record(p.Pipeline, now)
	if err != nil {
		return nil, err
	}
	explanation, err := Trace(configOf(p, tables, effort, now), p.Inputs[input].Intake, record)
	return redacted(p, explanation, err)
}

func configOf(p *plan.Plan, tables load.Set, effort Effort, now event.Time) Config {
	cfg := Config{Chain: p.Chain, Tables: p.Chain.Env.NewTables(), Near: nearTables(p, tables, effort), Now: now}
	tables.Pin(cfg.Tables)
	for i := range cfg.Tables.CurrentAsOf {
		cfg.Tables.CurrentAsOf[i] = cfg.Now
	}
	return cfg
}

func redacted(p *plan.Plan, explanation *Explanation, err error) (*Explanation, error) {
	if err != nil {
		return nil, p.RedactError(err)
	}
	for i, result := range explanation.Results {
		explanation.Results[i].Error = p.Redact(result.Error)
	}
	return explanation, nil
}

// record returns the number of the question's input, and the event as that would bring it now.
func (q Question) record(p *config.Pipeline, now event.Time) (input int, r source.Record, err error) {
	input, err = q.Check(p)
	if err != nil {
		return 0, r, err
	}
	r.JSON = event.Compact(slices.Clip(q.Event), new(event.Arena))
	src := &p.Inputs[input].Source
	if connectors.TraitsOf(src).Topics {
		if err := addMessage(&r, q.Key, src, now); err != nil {
			return 0, r, &QuestionError{err}
		}
	} else if config.HasArrivalTimes(src) && src.Time == "" {
		r.Time = now
	}
	return input, r, nil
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
