package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/garnish/internal/data/source"
)

// absentProbe is the least time between looks for a partition that is not there.
const absentProbe = 2 * time.Second

// Transient is a Partition that may come and go, as those that match a pattern do.
// While it is absent it has nothing to read. If its topic is made again, that is a
// new topic, and is read from its start. Its reader is a source.Waiter.
type Transient struct{ Partition }

// Open implements source.Source.
func (t Transient) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	r := &transientReader{partition: t.Partition, position: from}
	if err := r.look(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

type transientReader struct {
	partition Partition
	// position outlasts an absence, which may only be a broker that is behind.
	position source.Position
	present  source.Waiter // nil while the partition is absent
	looked   time.Time
}

// look opens the partition, if it is there.
func (r *transientReader) look(ctx context.Context) error {
	p := r.partition
	r.looked = time.Now()
	topic, err := p.Cluster.describe(ctx, p.Source.Topic)
	if err != nil || int(p.Number) >= topic.Partitions {
		return r.ignoreGone(err)
	}
	if !topic.Holds(r.position) {
		r.position = source.Position{}
	}
	reader, err := p.Open(ctx, r.position)
	if err == nil {
		r.present = reader.(source.Waiter)
	}
	return r.ignoreGone(err)
}

// ignoreGone returns err, unless that says that the topic has gone.
func (r *transientReader) ignoreGone(err error) error {
	if !errors.Is(err, ErrNoTopic) && !has[recreatedError](err) {
		return err
	}
	if p := r.partition; r.present != nil {
		p.Cluster.log.Info(fmt.Sprintf("topic %s has been deleted; partition %d was read to offset %d", p.Source.Topic, p.Number, r.position.Offset))
	}
	return r.Close()
}

func (r *transientReader) Read(ctx context.Context, c *source.Chunk) error {
	if r.present != nil {
		err := r.present.Read(ctx, c)
		if err == nil {
			r.position = c.After(len(c.Records) - 1)
			return nil
		}
		if err := r.ignoreGone(err); err != nil {
			return err
		}
	}
	c.Reset()
	return io.EOF
}

func (r *transientReader) Wait(ctx context.Context) error {
	if r.present != nil {
		if err := r.ignoreGone(r.present.Wait(ctx)); r.present != nil {
			return err
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

func (r *transientReader) Probe(ctx context.Context) error {
	if r.present != nil {
		return r.ignoreGone(r.present.Probe(ctx))
	}
	if time.Since(r.looked) < absentProbe {
		return nil
	}
	return r.look(ctx)
}

func (r *transientReader) Close() (err error) {
	if r.present != nil {
		err = r.present.Close()
	}
	r.present = nil
	return err
}
