package kafka

import (
	"context"
	"io"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// Partitions is some partitions of a topic, each read as a Partition is. They share
// one connection and one fetch to each leader, and one probe.
type Partitions struct {
	Cluster *Cluster
	// Source gives the topic, its format and its start.
	Source  config.Source
	Numbers []int32 // in ascending order
	Codec   Codec   // nil if there is no registry
	Whole   bool    // as in Partition
}

// PartitionsReader reads each partition up to an end, which Probe and Extend move.
// Its methods are called one at a time.
type PartitionsReader interface {
	// Read fills a chunk from the partition at an index of Numbers, or returns io.EOF
	// at its end. It waits out an outage.
	Read(ctx context.Context, index int, c *source.Chunk) error
	// Probe asks the brokers where the partitions end now.
	Probe(ctx context.Context) error
	// Await returns once something has been fetched that has not been read.
	Await(ctx context.Context) error
	// Extend moves the ends as far as fetches have shown them to be, without waiting.
	// It reports whether any has moved.
	Extend() (moved bool, err error)
	Close() error
}

// Open takes a position for each partition.
func (p Partitions) Open(ctx context.Context, from []source.Position) (PartitionsReader, error) {
	c, name := p.Cluster, p.Source.Topic
	topic, err := c.Describe(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(from, func(position source.Position) bool { return !topic.Holds(position) }):
		return nil, errRecreated(name)
	case int(slices.Max(p.Numbers)) >= topic.Partitions:
		return nil, c.failure(name, errNoLeader) // this broker has yet to hear of it
	}
	r := &partitionsReader{reader: reader{decoding: newDecoding(&p.Source, p.Codec)}, announce: make([]bool, len(from))}
	epochs, err := r.seek(ctx, p, topic, from)
	if err != nil {
		return nil, err
	}
	if err := c.checkEpochs(ctx, topic, p.Numbers, r.next, epochs); err != nil {
		return nil, err
	}
	isolation := int8(readCommitted)
	if p.Whole {
		isolation = readUncommitted
	}
	r.ends, err = c.offsets(ctx, name, p.Numbers, latest, isolation)
	if err != nil {
		return nil, err
	}
	if err := r.start(&fetcher{cluster: c, topic: topic, numbers: p.Numbers, epochs: epochs}); err != nil {
		return nil, err
	}
	return r, nil
}

type partitionsReader struct {
	reader
	// announce is set until a partition's first position has been delivered, where that
	// depends on when the run began. Otherwise a restart would choose anew.
	announce []bool
}

// seek sets where each partition is to be read from, and returns the epochs that led there.
func (r *partitionsReader) seek(ctx context.Context, p Partitions, topic Metadata, from []source.Position) (epochs []int32, err error) {
	r.next, err = p.Cluster.offsetsAt(ctx, topic, p.Numbers, event.MinTime)
	if err != nil {
		return nil, err
	}
	for i, position := range from {
		_, epoch := parseMark(position.Mark)
		epochs = append(epochs, epoch)
		switch {
		case position == source.Position{}:
			err = r.seekStart(ctx, p, topic, i)
		case position.Offset < r.next[i]:
			err = errLeftLog(topic.Name, p.Numbers[i], position.Offset)
		default:
			r.next[i] = position.Offset
		}
		if err != nil {
			return nil, err
		}
	}
	return epochs, nil
}

// seekStart goes to where the settings say that a first run begins.
func (r *partitionsReader) seekStart(ctx context.Context, p Partitions, topic Metadata, index int) error {
	start, err := config.StartTime(&p.Source)
	if err != nil || start == event.MinTime {
		return err
	}
	offsets, err := p.Cluster.offsetsAt(ctx, topic, p.Numbers[index:index+1], start)
	if err != nil {
		return err
	}
	r.next[index] = offsets[0]
	r.announce[index] = true
	return nil
}

func (r *partitionsReader) Read(ctx context.Context, index int, c *source.Chunk) error {
	c.Reset()
	if r.announce[index] {
		r.announce[index] = false
		r.fillPosition(c, index)
		c.Start.Mark = r.fetcher.topic.ID
		return nil
	}
	if r.next[index] >= r.ends[index] {
		return io.EOF
	}
	if err := r.await(ctx, index, func() (bool, error) { return r.poll(index) }); err != nil {
		return err
	}
	mark := formatMark(r.fetcher.topic.ID, r.current[index].epoch)
	if err := r.fill(ctx, c, index, r.ends[index]); err != nil {
		return err
	}
	c.Start.Mark = mark
	return nil
}

// pollAll leaves the fetcher's error until all that came before it has been read.
func (r *partitionsReader) pollAll() (ready bool, err error) {
	for i := range r.current {
		has, failure := r.poll(i)
		ready = ready || has || r.announce[i]
		if failure != nil {
			err = failure
		}
	}
	if ready {
		return true, nil
	}
	return false, err
}

func (r *partitionsReader) Await(ctx context.Context) error { return r.await(ctx, -1, r.pollAll) }

func (r *partitionsReader) Extend() (moved bool, err error) {
	_, err = r.pollAll()
	for i, d := range r.current {
		if d != nil && max(d.end, d.stable) > r.ends[i] {
			r.ends[i] = max(d.end, d.stable)
			moved = true
		}
	}
	return moved, err
}

func (r *partitionsReader) Probe(ctx context.Context) error {
	if _, err := r.pollAll(); err != nil {
		return err
	}
	f := r.fetcher
	ends, err := f.cluster.offsets(ctx, f.topic.Name, f.numbers, latest, readCommitted)
	for i, end := range ends {
		r.ends[i] = max(r.ends[i], end)
	}
	return err
}
