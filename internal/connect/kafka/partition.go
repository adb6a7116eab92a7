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
	return openSole(ctx, p.alone().Open, from)
}

func (p Partition) alone() Partitions {
	return Partitions{Cluster: p.Cluster, Source: p.Source, Numbers: []int32{p.Number}, Codec: p.Codec, Whole: p.Whole}
}

func openSole(ctx context.Context, open func(context.Context, []source.Position) (PartitionsReader, error), from source.Position) (source.Reader, error) {
	reader, err := open(ctx, []source.Position{from})
	if err != nil {
		return nil, err
	}
	return soleReader{reader}, nil
}

// soleReader is the source.Waiter of a reader that has one partition.
type soleReader struct{ PartitionsReader }

func (r soleReader) Read(ctx context.Context, c *source.Chunk) error {
	return r.PartitionsReader.Read(ctx, 0, c)
}

func (r soleReader) Wait(ctx context.Context) error {
	if err := r.Await(ctx); err != nil {
		return err
	}
	_, err := r.Extend()
	return err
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
