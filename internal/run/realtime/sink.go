package realtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
)

// Retrying returns a sink that repeats each call of an output's until its outage
// is over. The task waits meanwhile, and so does its input. No error of that sink's
// can be taken for a clean stop.
func Retrying(sink connector.Sink, output string, log *slog.Logger) connector.Sink {
	return retryingSink{sink, func(ctx context.Context, try func() error) error {
		return persist(ctx, log, output, try)
	}}
}

func persist(ctx context.Context, log *slog.Logger, output string, try func() error) error {
	cause := "no answer"
	err := wait.Retry(ctx, log, "output "+output, func() error {
		err := try()
		if _, down := errors.AsType[*connector.OutageError](err); down {
			cause = err.Error()
		}
		return err
	})
	switch {
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w (%s)", wait.ErrGaveUp, cause)
	case errors.Is(err, context.Canceled):
		return errors.New(err.Error())
	}
	return err
}

type retrier func(ctx context.Context, try func() error) error

type retryingSink struct {
	sink  connector.Sink
	retry retrier
}

func (s retryingSink) Recover(ctx context.Context, from connector.Recovery) (connector.Writer, error) {
	w := retryingWriter{retry: s.retry}
	err := s.retry(ctx, func() (err error) {
		w.Writer, err = s.sink.Recover(ctx, from)
		return err
	})
	return w, err
}

type retryingWriter struct {
	connector.Writer
	retry retrier
}

func (w retryingWriter) Write(ctx context.Context, events connector.Batch) error {
	return w.retry(ctx, func() error { return w.Writer.Write(ctx, events) })
}

func (w retryingWriter) Prepare(ctx context.Context) (token []byte, err error) {
	err = w.retry(ctx, func() (err error) {
		token, err = w.Writer.Prepare(ctx)
		return err
	})
	return token, err
}

func (w retryingWriter) Commit(ctx context.Context, token []byte) error {
	return w.retry(ctx, func() error { return w.Writer.Commit(ctx, token) })
}
