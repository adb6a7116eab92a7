package garnish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"example.com/garnish/internal/config"
)

// Results runs a pipeline, and yields the events that it would write to standard output,
// each decoded as encoding/json does. That is the end of the chain, unless an output
// takes it. Ask for json.RawMessage to get the text itself.
//
// If the run fails, its error comes last, and so does the context's if that stops it.
// Leaving the loop ends the run, and the iterator returns once it has.
//
// The pipeline waits for the loop, and commits no event before the
// loop has gone past it. So a run that resumes may repeat events, but skips none.
func Results[T any](ctx context.Context, p *Pipeline, options Options) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := yieldResults(ctx, p, options, yield); err != nil {
			var none T
			yield(none, err)
		}
	}
}

func yieldResults[T any](ctx context.Context, p *Pipeline, options Options, yield func(T, error) bool) error {
	if err := p.checkResults(options); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	options.Stdout = lockstepWriter{writer}
	var summary *Summary
	var failure error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer writer.Close()
		summary, failure = p.Run(ctx, options)
	}()
	defer func() {
		reader.Close()
		stop()
		<-done
	}()

	decoder := json.NewDecoder(reader)
	decoder.UseNumber()
	for decoder.More() {
		var event T
		if err := decoder.Decode(&event); err != nil {
			return fmt.Errorf("garnish: Results: %w", err)
		}
		if !yield(event, nil) {
			return nil
		}
	}
	<-done
	stopped := summary == nil || summary.Stopped
	if failure == nil && stopped {
		return ctx.Err()
	}
	return failure
}

func (p *Pipeline) checkResults(options Options) error {
	at := slices.IndexFunc(p.spec.Outputs, func(out Output) bool { return out.File == "-" })
	switch {
	case options.Stdout != nil:
		return errors.New("garnish: Results takes the place of Options.Stdout, so leave that nil")
	case at >= 0 && p.spec.Outputs[at].Format != "jsonl":
		return fmt.Errorf("garnish: Results needs output %s to have format jsonl", p.spec.Outputs[at].Name)
	case at < 0 && !config.UsesGoSteps(p.spec): // those may yet name every output
		return errors.New(`garnish: Results has nothing to yield; remove the output for the end of the chain, or give one file: "-"`)
	}
	return nil
}

// lockstepWriter returns from a write only once the pipe's reader has come back for more.
type lockstepWriter struct{ pipe *io.PipeWriter }

func (w lockstepWriter) Write(text []byte) (int, error) {
	n, err := w.pipe.Write(text)
	if err == nil {
		_, err = w.pipe.Write(nil)
	}
	return n, err
}
