package custom

import (
	"context"
	"errors"
	"io"

	"example.com/garnish/internal/data/source"
)

// liveReader is the source.Log of a live source.
type liveReader struct{ *reader }

// Probe leaves the asking to the next Read, which knows what to do about an outage.
func (r liveReader) Probe(context.Context) error {
	if !r.isPartitioned() && r.partitions[0].isExhausted() {
		return source.ErrEnded // one that has partitions may always get another
	}
	if r.isInput {
		r.poll(r.PollInterval())
	} else {
		r.poll(0) // a table's probes keep their own pace
	}
	return nil
}

// drainingReader is the source.Draining of an ephemeral source.
type drainingReader struct {
	liveReader
	opened  context.Context // its end stops the reader
	stopped bool
}

// Drains implements source.Draining.
func (*drainingReader) Drains() {}

// Read implements source.Reader.
func (r *drainingReader) Read(ctx context.Context, c *source.Chunk) error {
	r.stopped = r.stopped || r.opened.Err() != nil || ctx.Err() != nil
	if !r.stopped {
		err := r.liveReader.Read(ctx, c)
		if err == nil || ctx.Err() == nil {
			return err
		}
		r.stopped = true
	}
	c.Reset()
	err := r.fill(ctx, c, func(context.Context) error { return nil })
	if errors.Is(err, io.EOF) {
		return context.Canceled
	}
	return err
}
