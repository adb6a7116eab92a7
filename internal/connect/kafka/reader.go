package kafka

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// A wait for records that are known to exist is reported after firstNotice, and
// then every laterNotice.
const firstNotice, laterNotice = 5 * time.Second, 30 * time.Second

// reader cuts a fetcher's deliveries into chunks. Its slices are by partition,
// from the fetcher's first on.
type reader struct {
	fetcher  *fetcher
	decoding decoding
	next     []int64 // the first offset that Read has not delivered
	ends     []int64
	current  *delivery // what is left of it, or nil
	// announce is set until the first position has been delivered, where that
	// depends on when the run began. Otherwise a restart would choose anew.
	announce bool
}

func (r *reader) start(f *fetcher) error {
	f.next = slices.Clone(r.next)
	if err := f.start(); err != nil {
		return err
	}
	r.fetcher = f
	return nil
}

func (r *reader) Close() error {
	r.fetcher.stop()
	return nil
}

// behind returns the index of a partition that has not been read to its end, or -1.
func (r *reader) behind() int {
	for i, next := range r.next {
		if next < r.ends[i] {
			return i
		}
	}
	return -1
}

// Wait implements source.Waiter.
func (r *reader) Wait(ctx context.Context) error {
	if r.announce {
		return nil
	}
	if err := r.receive(ctx, nil); err != nil {
		return err
	}
	at := r.current.partition - r.fetcher.first
	r.ends[at] = max(r.ends[at], r.current.end)
	return nil
}

// receive makes sure of a current delivery, unless timeout fires first.
func (r *reader) receive(ctx context.Context, timeout <-chan time.Time) error {
	if err := r.poll(); err != nil || r.current != nil {
		return err
	}
	select {
	case r.current = <-r.fetcher.out:
		if r.current == nil {
			return r.fetcher.err
		}
	case <-timeout:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// poll takes a delivery that is ready, or the error that has ended the fetcher.
func (r *reader) poll() error {
	if r.current != nil {
		return nil
	}
	select {
	case r.current = <-r.fetcher.out:
		if r.current == nil {
			return r.fetcher.err
		}
	default:
	}
	return nil
}

// await makes sure of a current delivery, or returns io.EOF at the ends.
func (r *reader) await(ctx context.Context) error {
	late := r.behind()
	if late < 0 {
		return io.EOF
	}
	for pause := firstNotice; r.current == nil; pause = laterNotice {
		if err := r.receive(ctx, time.After(pause)); err != nil || r.current != nil {
			return err
		}
		r.fetcher.cluster.log.Warn(fmt.Sprintf(
			"waiting for topic %s, partition %d: read to offset %d of %d; a writer's transaction is still open there, or its broker is down",
			r.fetcher.topic.Name, int(r.fetcher.first)+late, r.next[late], r.ends[late]))
	}
	return nil
}

const noLimit = math.MaxInt64

// fill copies records below limit from the current delivery into c. It sets the
// origin and offset of c.Start.
func (r *reader) fill(ctx context.Context, c *source.Chunk, limit int64) error {
	const recordOverhead = 32 // so that empty records fill a chunk too
	d := r.current
	if len(d.records) == 0 && d.next < d.end {
		if err := d.unpack(); err != nil {
			return err
		}
	}
	next := &r.next[d.partition-r.fetcher.first]
	c.Start = source.Position{Origin: event.PartitionOrigin(r.fetcher.topic.Name, d.partition), Offset: *next}

	count, size := 0, 0
	for ; count < len(d.records) && d.records[count].Offset < limit && (size < c.Size || count == 0); count++ {
		size += len(d.records[count].Value) + len(d.records[count].Key) + recordOverhead
	}
	c.Data = slices.Grow(c.Data, size)
	c.Records, c.Messages = slices.Grow(c.Records, count)[:count], slices.Grow(c.Messages, count)[:count]
	for i, record := range d.records[:count] {
		message := &c.Messages[i]
		*message = event.Message{Key: keep(record.Key, c), Timestamp: timeOf(timestampOf(record))}
		if first := len(c.Headers); len(record.Headers) > 0 {
			for _, header := range record.Headers {
				c.Headers = append(c.Headers, event.Header{Name: header.Key, Value: keep(header.Value, c)})
			}
			message.Headers = slices.Clip(c.Headers[first:])
		}
		c.Records[i] = source.Record{
			Raw: keep(record.Value, c), Message: message, Tombstone: record.Value == nil, Line: record.Offset, End: record.Offset + 1,
		}
	}

	// The position passes whatever lies before the next record and is not data.
	d.records = d.records[count:]
	if len(d.records) > 0 {
		*next = min(limit, d.records[0].Offset)
	} else {
		*next = min(limit, d.next)
		if *next == d.end {
			d.release()
			r.current = nil
		}
	}
	if count == 0 {
		c.Records = append(c.Records, positionOnly(*next))
	}
	c.Records[len(c.Records)-1].End = *next
	c.TopicID = r.fetcher.topic.ID
	c.Decoder = decoder{ctx, &r.decoding}
	return nil
}

// keep copies bytes into a chunk. Empty is not the same as absent.
func keep(data []byte, c *source.Chunk) []byte {
	if data == nil {
		return nil
	}
	first := len(c.Data)
	c.Data = append(c.Data, data...)
	return slices.Clip(c.Data[first:])
}

// fillStart announces the position in the first partition.
func (r *reader) fillStart(c *source.Chunk) {
	c.Start = source.Position{Origin: event.PartitionOrigin(r.fetcher.topic.Name, r.fetcher.first), Offset: r.next[0]}
	c.Records = append(c.Records, positionOnly(r.next[0]))
	r.announce = false
}

func positionOnly(offset int64) source.Record {
	return source.Record{Tombstone: true, Line: offset - 1, End: offset}
}

func timeOf(millis int64) event.Time {
	const nanos = int64(time.Millisecond)
	switch {
	case millis < 0:
		return event.NoTime
	case millis > math.MaxInt64/nanos:
		return event.MaxTime
	}
	return event.Time(millis * nanos)
}
