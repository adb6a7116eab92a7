package custom

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/garnish/internal/data/source"
)

// liveReader is the source.Log of a live source.
type liveReader struct{ *reader }

// Probe leaves the asking to the next Read, which knows what to do about an outage.
func (r liveReader) Probe(ctx context.Context) error {
	if !r.readsSeveral() && r.partitions[0].isExhausted() {
		return r.probeEnded(ctx) // one that reads several may always get another
	}
	if r.isInput {
		r.pollIfDue(ctx)
	} else {
		r.poll(0) // a table's probes keep their own pace
	}
	return nil
}

func (r liveReader) pollIfDue(ctx context.Context) {
	if !r.isBranch() {
		r.poll(r.pollInterval())
		return
	}
	if time.Since(r.partitions[0].caughtUp) >= r.pollInterval() {
		r.lister.pollTogether(ctx)
	}
}

// probeEnded passes on commits, as Read is called no more. A partition is not said to
// have ended until those that follow it, such as a shard's children, have been taken:
// the watermark would pass their events.
func (r liveReader) probeEnded(ctx context.Context) error {
	if err := r.persist(ctx, func() error { return r.acknowledge(ctx) }); err != nil {
		return err
	}
	if err := r.partitions[0].refill(ctx); err != nil { // which closes it once all is acknowledged
		return err
	}
	if r.lister == nil {
		return source.ErrEnded
	}
	if !r.relisted {
		if err := r.lister.relist(ctx); err != nil {
			return err
		}
		r.relisted = true
	}
	r.succeeded = r.succeeded || len(r.lister.fresh) == 0
	if !r.succeeded {
		return nil
	}
	return source.ErrEnded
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
