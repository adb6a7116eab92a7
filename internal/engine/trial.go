package engine

import (
	"context"
	"io"
	"slices"

	"example.com/garnish/internal/report"
	"example.com/garnish/internal/retry"
	"example.com/garnish/internal/runner/local"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
)

// Trial tries the sources once each, and runs the first events of every input
// through the steps. It touches no output and no state, and nothing waits.
func Trial(ctx context.Context, p *spec.Pipeline, options Options) (*report.Summary, error) {
	e, err := newTrial(p, options)
	if err != nil {
		return nil, err
	}
	return e.Run(ctx)
}

// newTrial compiles a pipeline so that it touches no output and no state.
func newTrial(p *spec.Pipeline, options Options) (*Engine, error) {
	trial := *p
	trial.Runner = "local"
	// The default output may depend on Go steps, and on where the real outputs lead.
	if err := (&Engine{pipeline: &trial, options: options}).compile(); err != nil {
		return nil, err
	}
	trial.Outputs = slices.Clone(trial.Outputs)
	for i := range trial.Outputs {
		trial.Outputs[i].File = standardStream
	}
	options.StateDir, options.Stdout, options.UntilEnd = "", io.Discard, true
	e, err := New(&trial, options)
	if err != nil {
		return nil, err
	}
	e.trial, e.retry = true, retry.Never
	return e, nil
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
