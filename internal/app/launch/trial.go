package launch

import (
	"context"
	"io"
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/local"
)

// Trial tries the sources once each, and runs the first events of every input
// through the steps. It touches no output and no state, and nothing waits.
func Trial(ctx context.Context, p *config.Pipeline, options Options) (*report.Summary, error) {
	e, err := newTrial(p, options)
	if err != nil {
		return nil, err
	}
	return e.Run(ctx)
}

// newTrial compiles a pipeline so that it touches no output and no state.
func newTrial(p *config.Pipeline, options Options) (*Engine, error) {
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
	e.trial, e.retry = true, wait.Never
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
