package kafka

import (
	"context"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// Partition is one partition of a topic as a source of events, read committed.
// A position's Offset is the next offset to read, and its Mark the topic's ID
// and, after a space, a leader epoch. Neither is checked if it is missing.
//
// Its reader is a source.Waiter. Read waits out an outage, while Open and Probe
// return it. The log ends where an open transaction begins, so a writer that is
// slow to commit does not block Read.
type Partition struct {
	Cluster *Cluster
	// Source gives the topic, its format and its start.
	Source config.Source
	Number int32
	Codec  Codec // nil if there is no registry
	// Whole makes the first end the high watermark, so that a run which stops there
	// has every record that was committed before it began.
	Whole bool
}

// Open implements source.Source.
func (p Partition) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	c, name := p.Cluster, p.Source.Topic
	topic, err := c.Describe(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case !topic.Holds(from):
		return nil, errRecreated(name)
	case int(p.Number) >= topic.Partitions:
		return nil, c.failure(name, errNoLeader) // this broker has yet to hear of it
	}
	fresh := from == source.Position{}
	start := event.MinTime
	if fresh {
		start, err = config.StartTime(&p.Source)
		if err != nil {
			return nil, err
		}
	}
	r := &partitionReader{reader: reader{decoding: newDecoding(&p.Source, p.Codec), announce: start != event.MinTime}}
	r.next, err = c.offsetsAt(ctx, topic, p.Number, 1, start)
	if err != nil {
		return nil, err
	}
	if !fresh {
		if from.Offset < r.next[0] {
			return nil, errLeftLog(name, p.Number, from.Offset)
		}
		r.next[0] = from.Offset
	}
	_, epoch := parseMark(from.Mark)
	epochs := []int32{epoch}
	if err := c.checkEpochs(ctx, topic, p.Number, r.next, epochs); err != nil {
		return nil, err
	}
	isolation := int8(readCommitted)
	if p.Whole {
		isolation = readUncommitted
	}
	r.ends, err = c.offsets(ctx, name, p.Number, 1, latest, isolation)
	if err != nil {
		return nil, err
	}
	if err := r.start(&fetcher{cluster: c, topic: topic, first: p.Number, epochs: epochs}); err != nil {
		return nil, err
	}
	return r, nil
}

// Holds reports whether the position of a Partition can be in this topic, and is
// not in an earlier one of its name.
func (m Metadata) Holds(position source.Position) bool {
	id, _ := parseMark(position.Mark)
	return id == "" || m.mayBe(id)
}

func formatMark(id string, epoch int32) string {
	if epoch == noEpoch {
		return id
	}
	return id + " " + strconv.Itoa(int(epoch))
}

func parseMark(mark string) (id string, epoch int32) {
	id, digits, _ := strings.Cut(mark, " ")
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return id, noEpoch
	}
	return id, int32(number)
}

// Locate returns the position in each partition of what OffsetsAt finds.
func (c *Cluster) Locate(ctx context.Context, name string, at event.Time) ([]source.Position, error) {
	topic, err := c.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	offsets, err := c.OffsetsAt(ctx, topic, at)
	positions := make([]source.Position, len(offsets))
	for p, offset := range offsets {
		positions[p] = source.Position{Origin: event.PartitionOrigin(name, int32(p)), Offset: offset, Mark: topic.ID}
	}
	return positions, err
}

type partitionReader struct{ reader }

func (r *partitionReader) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	if r.announce {
		r.fillStart(c)
		c.Start.Mark = r.fetcher.topic.ID
		return nil
	}
	if err := r.await(ctx); err != nil {
		return err
	}
	mark := formatMark(r.fetcher.topic.ID, r.current.epoch)
	if err := r.fill(ctx, c, r.ends[0]); err != nil {
		return err
	}
	c.Start.Mark = mark
	return nil
}

func (r *partitionReader) Probe(ctx context.Context) error {
	if err := r.poll(); err != nil {
		return err
	}
	f := r.fetcher
	ends, err := f.cluster.offsets(ctx, f.topic.Name, f.first, 1, latest, readCommitted)
	if err == nil {
		r.ends[0] = max(r.ends[0], ends[0])
	}
	return err
}
