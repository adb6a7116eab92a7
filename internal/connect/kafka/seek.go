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
	return c.offsetsAt(ctx, topic, topic.numbers(), at)
}

func (c *Cluster) offsetsAt(ctx context.Context, topic Metadata, numbers []int32, at event.Time) ([]int64, error) {
	if at <= 0 {
		return c.offsets(ctx, topic.Name, numbers, earliest, readUncommitted)
	}
	// The ends come first, so that a record written in between is not passed over.
	ends, err := c.offsets(ctx, topic.Name, numbers, latest, readCommitted)
	if err != nil || at == event.MaxTime {
		return ends, err
	}
	millis := at.Add(time.Millisecond - 1).Std().UnixMilli()
	offsets, err := c.offsets(ctx, topic.Name, numbers, millis, readCommitted)
	if err != nil {
		return nil, err
	}
	for i, offset := range offsets {
		if offset < 0 || offset >= ends[i] {
			offsets[i] = max(offset, ends[i])
			continue
		}
		offsets[i], err = seek(ctx, &fetcher{cluster: c, topic: topic, numbers: numbers[i : i+1]}, offset, millis, ends[i])
		if err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

// seek reads one partition on to its first record from millis on, or to end. The
// broker's own search may stop before that, at an aborted record or at a
// transaction's marker, which is stamped with the time of its writing.
func seek(ctx context.Context, f *fetcher, offset, millis, end int64) (int64, error) {
	r := reader{next: []int64{offset}}
	if err := r.start(f); err != nil {
		return 0, err
	}
	defer r.Close()
	for offset < end {
		if err := r.await(ctx, -1, func() (bool, error) { return r.poll(0) }); err != nil {
			return 0, err
		}
		d := r.current[0]
		r.current[0] = nil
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
