package task

import (
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
)

// writingStep stands in Event.Step for a failure after the last step.
const writingStep = -2

// LinkError is the failure of an event in a link that another step has taken it through.
type LinkError struct {
	Name string
	Err  error
}

func (e *LinkError) Error() string { return e.Err.Error() }
func (e *LinkError) Unwrap() error { return e.Err }

func (t *Task) stepName(e *event.Event) string {
	if inner, ok := errors.AsType[*LinkError](e.Err); ok {
		return inner.Name
	}
	switch e.Step {
	case readingStep:
		return "read"
	case writingStep:
		return "write"
	}
	return t.Links[e.Step].Name
}

func (t *Task) eventError(e *event.Event) error {
	err := e.Err
	if e.Step >= 0 {
		err = fmt.Errorf("%s: %w", t.stepName(e), err)
	}
	if _, fatal := errors.AsType[*event.FatalError](err); fatal {
		return fmt.Errorf("%s: %w", e.Place, err)
	}
	return fmt.Errorf("%s: %w (set on_error to keep going)", e.Place, err)
}

// reject turns a failed event into its record in the on_error output.
func (t *Task) reject(j *Job, e *event.Event) error {
	rejection := intake.Rejection{Source: e.Input, Place: e.Place, Step: t.stepName(e), Err: e.Err, Raw: j.rawOf(e)}
	t.NoteBad(rejection.Step, e.Place, e.Err)
	if err := e.Load(rejection.JSON(t.Redact)); err != nil {
		return err
	}
	for _, part := range slices.Concat(t.Removed, t.unmasked(e)) {
		e.Remove(part)
	}
	return t.write(j, t.ErrorOutput, e)
}

func (t *Task) unmasked(e *event.Event) []*event.Path {
	switch e.Step {
	case readingStep:
		return t.Unmasked
	case writingStep:
		return nil
	}
	return t.Links[e.Step].Unmasked
}

// AppendRejection appends the report of a table's bad record or a refused event, as an output's encoder writes it.
func (c *Chain) AppendRejection(dst []byte, encoder Encoder, rejection intake.Rejection) ([]byte, error) {
	e := event.NewBatch(c.Env.Layout).Add()
	if err := e.Load(rejection.JSON(c.Redact)); err != nil {
		return nil, err
	}
	e.Fail(rejection.Err) // which lets the encoder shorten it
	dst, err := encoder.Append(dst, e)
	if err != nil {
		return nil, fmt.Errorf("%s: output %s cannot take the report of this bad record: %w", rejection.Position(), c.Env.Pipeline.OnError, err)
	}
	return dst, nil
}

// rawOf returns the record that an event came of, or the event if a step made it.
func (j *Job) rawOf(e *event.Event) []byte {
	if e.Record == event.NoRecord {
		return e.JSON()
	}
	record := &j.Chunk.Records[e.Record]
	if record.Raw == nil {
		return record.JSON
	}
	return record.Raw
}
