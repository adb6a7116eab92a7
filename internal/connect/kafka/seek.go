package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/data/event"
)

// OffsetsAt returns each partition's first committed record with a timestamp from
// at on, or else the end of what can be read committed. It takes event.MinTime and
// event.MaxTime for the start and that end.
func (c *Cluster) OffsetsAt(ctx context.Context, topic Metadata, at event.Time) ([]int64, error) {
	return c.offsetsAt(ctx, topic, 0, topic.Partitions, at)
}

func (c *Cluster) offsetsAt(ctx context.Context, topic Metadata, first int32, count int, at event.Time) ([]int64, error) {
	if at <= 0 {
		return c.offsets(ctx, topic.Name, first, count, earliest, readUncommitted)
	}
	// The ends come first, so that a record written in between is not passed over.
	ends, err := c.offsets(ctx, topic.Name, first, count, latest, readCommitted)
	if err != nil || at == event.MaxTime {
		return ends, err
	}
	millis := at.Add(time.Millisecond - 1).Std().UnixMilli()
	offsets, err := c.offsets(ctx, topic.Name, first, count, millis, readCommitted)
	if err != nil {
		return nil, err
	}
	for i, offset := range offsets {
		if offset < 0 || offset >= ends[i] {
			offsets[i] = max(offset, ends[i])
			continue
		}
		f := &fetcher{cluster: c, topic: topic, first: first + int32(i), next: []int64{offset}}
		offsets[i], err = seek(ctx, f, millis, ends[i])
		if err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

// seek reads one partition on to its first record from millis on, or to end. The
// broker's own search may stop before that, at an aborted record or at a
// transaction's marker, which is stamped with the time of its writing.
func seek(ctx context.Context, f *fetcher, millis, end int64) (offset int64, err error) {
	offset = f.next[0]
	if err := f.start(); err != nil {
		return 0, err
	}
	defer f.stop()
	for offset < end {
		var d *delivery
		select {
		case d = <-f.out:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if d == nil {
			return 0, f.err
		}
		for offset < d.end {
			if err := d.unpack(); err != nil {
				return 0, err
			}
			if i := slices.IndexFunc(d.records, func(r *kgo.Record) bool { return r.Timestamp.UnixMilli() >= millis }); i >= 0 {
				return d.records[i].Offset, nil
			}
			offset = d.next
		}
		d.release()
	}
	return offset, nil
}
