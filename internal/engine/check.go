package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"example.com/garnish/internal/report"
	"example.com/garnish/internal/retry"
	"example.com/garnish/internal/runner/local"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/state"
)

// Trial tries the sources once each, and runs the first events of every input
// through the steps. It touches no output and no state, and nothing waits.
func Trial(ctx context.Context, p *spec.Pipeline, options Options) (*report.Summary, error) {
	trial := *p
	trial.Runner = "local"
	trial.Outputs = slices.Clone(p.Outputs)
	for i := range trial.Outputs {
		trial.Outputs[i].File = standardStream
	}
	options.StateDir, options.Stdout, options.UntilEnd = "", io.Discard, true
	e, err := New(&trial, options)
	if err != nil {
		return nil, err
	}
	e.trial = true
	return e.Run(retry.Never(ctx))
}

// firstEvents is a source cut off after a sample of its records.
type firstEvents struct {
	source.Source
	source.Reader
	left int
}

func sampled(in local.Input) local.Input {
	in.Source = &firstEvents{Source: in.Source, left: eventsSampled}
	return in
}

func (f *firstEvents) Open(ctx context.Context, from source.Position) (_ source.Reader, err error) {
	f.Reader, err = f.Source.Open(ctx, from)
	return f, err
}

func (f *firstEvents) Read(ctx context.Context, c *source.Chunk) error {
	if f.left == 0 {
		c.Reset()
		return io.EOF
	}
	err := f.Reader.Read(ctx, c)
	c.Decode()
	c.Records = c.Records[:min(len(c.Records), f.left)]
	f.left -= len(c.Records)
	return err
}

// CheckEdit says what running the pipeline would do to the state in StateDir,
// one finding a line, and changes nothing. Its error is the one that Run would give.
func (e *Engine) CheckEdit() (findings []string, err error) {
	dir := e.stateDir()
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return []string{fmt.Sprintf("there is no state in %s yet, so a run starts afresh", dir)}, nil
	}
	db, err := state.OpenReadOnly(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	store, err := db.Task(0)
	if err != nil {
		return nil, err
	}
	if _, err := e.checkRunner(dir, store); err != nil {
		return nil, err
	}
	if _, err := e.planEdit(store); err != nil {
		return nil, err
	}
	for _, id := range e.statefulIDs() {
		if slices.Contains(store.Spaces(), id) {
			findings = append(findings, fmt.Sprintf("step %s keeps its state", id))
		}
	}
	for _, t := range e.pipeline.Tables {
		if was := store.Meta(tableName(t.Name)); was != nil && string(was) != e.identityOfTable(&t) {
			findings = append(findings, fmt.Sprintf("table %s has another source or key, and will be loaded afresh", t.Name))
		}
	}
	if e.pipeline.Runner == "kafka" {
		return append(findings, "the steps' state is in Kafka and was not read; a run checks it as it starts, and exits 2 if any would be orphaned"), nil
	}
	return append(findings, "no state is orphaned"), nil
}
