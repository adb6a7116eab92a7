package custom

import (
	"context"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/config"
)

// NewFetcher returns a table's fetcher, whose panics become errors.
func NewFetcher(t *config.Table) connector.Fetcher {
	return guardedFetcher{title: "fetcher " + t.Use, fetcher: config.CustomFetcher(t)}
}

type guardedFetcher struct {
	title   string
	fetcher connector.Fetcher
}

func (f guardedFetcher) Fetch(ctx context.Context, key []string) ([][]byte, error) {
	return guard.Get(f.title, func() ([][]byte, error) { return f.fetcher.Fetch(ctx, key) })
}

// NewSink returns an output's sink, whose panics become errors.
func NewSink(out *config.Output) connector.Sink {
	return guardedSink{title: "sink " + out.Use, sink: config.CustomSink(out)}
}

type guardedSink struct {
	title string
	sink  connector.Sink
}

func (s guardedSink) Recover(ctx context.Context, from connector.Recovery) (connector.Writer, error) {
	writer, err := guard.Get(s.title, func() (connector.Writer, error) { return s.sink.Recover(ctx, from) })
	return guardedWriter{title: s.title, writer: writer}, err
}

type guardedWriter struct {
	title  string
	writer connector.Writer
}

func (w guardedWriter) Write(ctx context.Context, events connector.Batch) error {
	return guard.Do(w.title, func() error { return w.writer.Write(ctx, events) })
}

func (w guardedWriter) Prepare(ctx context.Context) ([]byte, error) {
	return guard.Get(w.title, func() ([]byte, error) { return w.writer.Prepare(ctx) })
}

func (w guardedWriter) Commit(ctx context.Context, token []byte) error {
	return guard.Do(w.title, func() error { return w.writer.Commit(ctx, token) })
}

func (w guardedWriter) Close() error {
	return guard.Do(w.title, func() error { return w.writer.Close() })
}
