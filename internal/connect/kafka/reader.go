package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// A wait for records that are known to exist is reported after firstNotice, and
// then every laterNotice.
const firstNotice, laterNotice = 5 * time.Second, 30 * time.Second

// reader cuts a fetcher's deliveries into chunks. Its slices go by the fetcher's partitions.
type reader struct {
	fetcher  *fetcher
	decoding decoding
	next     []int64 // the first offset that Read has not delivered
	ends     []int64
	current  []*delivery // what is left of each, or nil
}

func (r *reader) start(f *fetcher) error {
	f.next = slices.Clone(r.next)
	if err := f.start(); err != nil {
		return err
	}
	r.fetcher = f
	r.current = make([]*delivery, len(r.next))
	return nil
}

func (r *reader) Close() error {
	r.fetcher.stop()
	return nil
}

// poll makes a partition's next delivery current, if it is ready and there is none.
// Otherwise it returns the error that has ended the fetcher, if one has.
func (r *reader) poll(index int) (ready bool, err error) {
	if r.current[index] == nil {
		r.current[index], err = r.fetcher.inbox.take(index)
	}
	return r.current[index] != nil, err
}

// await returns once poll has found a delivery. If the partition at index late is
// known to have one coming, a long wait is reported. Otherwise late is -1.
func (r *reader) await(ctx context.Context, late int, poll func() (ready bool, err error)) error {
	var notice <-chan time.Time
	for pause := firstNotice; ; {
		ready, err := poll()
		if ready || err != nil {
			return err
		}
		if late >= 0 && notice == nil {
			r.fetcher.inbox.hurry(late)
			notice = time.After(pause)
		}
		select {
		case <-r.fetcher.inbox.arrived:
		case <-notice:
			r.fetcher.cluster.log.Warn(fmt.Sprintf(
				"waiting for topic %s, partition %d: read to offset %d of %d; a writer's transaction is still open there, or its broker is down",
				r.fetcher.topic.Name, r.fetcher.numbers[late], r.next[late], r.ends[late]))
			notice = nil
			pause = laterNotice
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

const noLimit = math.MaxInt64

// fill copies records below limit from a partition's current delivery into c. It sets the
// origin and offset of c.Start.
func (r *reader) fill(ctx context.Context, c *source.Chunk, index int, limit int64) error {
	const recordOverhead = 32 // so that empty records fill a chunk too
	d := r.current[index]
	if len(d.records) == 0 && d.next < d.end {
		if err := d.unpack(); err != nil {
			return err
		}
	}
	next := &r.next[index]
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
			r.current[index] = nil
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

// fillPosition gives a chunk nothing but a partition's position.
func (r *reader) fillPosition(c *source.Chunk, index int) {
	c.Start = source.Position{Origin: event.PartitionOrigin(r.fetcher.topic.Name, r.fetcher.numbers[index]), Offset: r.next[index]}
	c.Records = append(c.Records, positionOnly(r.next[index]))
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
