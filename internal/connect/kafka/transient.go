package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/garnish/internal/data/source"
)

// absentProbe is the least time between looks for a partition that is not there.
const absentProbe = 2 * time.Second

// Transient is a Partition that may come and go. See [Partitions.OpenTransient].
type Transient struct{ Partition }

// Open implements source.Source.
func (t Transient) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	return openSole(ctx, t.alone().OpenTransient, from)
}

// OpenTransient is Open for partitions that may come and go, as those that match a
// pattern do. While one is absent it has nothing to read. If their topic is made
// again, that is a new topic, and is read from its start.
func (p Partitions) OpenTransient(ctx context.Context, from []source.Position) (PartitionsReader, error) {
	r := &transientReader{partitions: p, positions: slices.Clone(from)}
	if err := r.look(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

type transientReader struct {
	partitions Partitions
	// positions outlast an absence, which may only be a broker that is behind.
	positions []source.Position
	present   PartitionsReader // of the first count partitions; nil while that is 0
	count     int
	looked    time.Time
}

// look opens the partitions that are there, if they are more than before.
func (r *transientReader) look(ctx context.Context) error {
	p := r.partitions
	r.looked = time.Now()
	topic, err := p.Cluster.describe(ctx, p.Source.Topic)
	count, _ := slices.BinarySearch(p.Numbers, int32(topic.Partitions))
	if err != nil || count <= r.count {
		return r.ignoreGone(err)
	}
	if err := r.Close(); err != nil {
		return err
	}
	for i, position := range r.positions {
		if !topic.Holds(position) {
			r.positions[i] = source.Position{}
		}
	}
	p.Numbers = p.Numbers[:count]
	r.present, err = p.Open(ctx, r.positions[:count])
	if err == nil {
		r.count = count
	}
	return r.ignoreGone(err)
}

// ignoreGone returns err, unless that says that the topic has gone.
func (r *transientReader) ignoreGone(err error) error {
	if !errors.Is(err, ErrNoTopic) && !has[recreatedError](err) {
		return err
	}
	p := r.partitions
	for i, number := range p.Numbers[:r.count] {
		p.Cluster.log.Info(fmt.Sprintf("topic %s has been deleted; partition %d was read to offset %d", p.Source.Topic, number, r.positions[i].Offset))
	}
	return r.Close()
}

func (r *transientReader) Read(ctx context.Context, index int, c *source.Chunk) error {
	if index < r.count {
		err := r.present.Read(ctx, index, c)
		if err == nil {
			r.positions[index] = c.After(len(c.Records) - 1)
			return nil
		}
		if err := r.ignoreGone(err); err != nil {
			return err
		}
	}
	c.Reset()
	return io.EOF
}

func (r *transientReader) Await(ctx context.Context) error {
	if r.present != nil {
		err := r.ignoreGone(r.present.Await(ctx))
		if r.present != nil {
			return err
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

func (r *transientReader) Extend() (moved bool, err error) {
	if r.present == nil {
		return false, nil
	}
	moved, err = r.present.Extend()
	return moved, r.ignoreGone(err)
}

func (r *transientReader) Probe(ctx context.Context) error {
	if r.count < len(r.positions) && time.Since(r.looked) >= absentProbe {
		if err := r.look(ctx); err != nil {
			return err
		}
	}
	if r.present == nil {
		return nil
	}
	return r.ignoreGone(r.present.Probe(ctx))
}

func (r *transientReader) Close() (err error) {
	if r.present != nil {
		err = r.present.Close()
	}
	r.present = nil
	r.count = 0
	return err
}
