package kafka

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// describePeriod is the least time between looks for added partitions.
const describePeriod = time.Second

// Topic is all partitions of a topic, added ones too, as one source of rows,
// read committed. It ends at the high watermarks, so Read waits for open
// transactions: committed rows may lie behind them.
//
// Its reader is a source.Waiter. A position from which rows or tombstones may
// have been missed gives source.ErrReplaced, unless retention has trimmed the topic.
type Topic struct {
	Cluster *Cluster
	// Source gives the topic, its format and its start.
	Source config.Source
	Codec  Codec // nil if there is no registry
}

// topicMark is the Mark of a position, whose Offset is that of Partition.
type topicMark struct {
	ID        string  `json:"id"`
	Partition int32   `json:"partition"`
	Offsets   []int64 `json:"offsets"`
	Epochs    []int32 `json:"epochs,omitempty"` // the leader epoch that led to each offset
	// Current is a time, in Unix milliseconds, by which every tombstone that
	// matters had been read.
	Current int64 `json:"current"`
}

// Open implements source.Source.
func (t Topic) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	c := t.Cluster
	began := time.Now()
	topic, err := c.Describe(ctx, t.Source.Topic)
	if err != nil {
		return nil, err
	}
	r := &topicReader{reader: reader{decoding: newDecoding(&t.Source, t.Codec)}, described: began, probed: began, caughtUp: began, marked: began}
	r.ends, err = c.HighWatermarks(ctx, topic)
	if err != nil {
		return nil, err
	}
	r.cleanup, err = c.cleanupOf(ctx, topic.Name)
	if err != nil {
		return nil, err
	}
	r.epochs = padEpochs(nil, topic.Partitions)
	if from.Mark != "" {
		err = r.resume(ctx, c, topic, from)
	} else {
		err = r.seekStart(ctx, c, topic, &t.Source)
	}
	if err == nil {
		err = r.start(&fetcher{cluster: c, topic: topic, numbers: topic.numbers(), epochs: r.epochs, patient: true})
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// seekStart goes to where the settings say that a first run begins.
func (r *topicReader) seekStart(ctx context.Context, c *Cluster, topic Metadata, settings *config.Source) error {
	start, err := config.StartTime(settings)
	if err != nil {
		return err
	}
	r.announce = start != event.MinTime
	r.next, err = c.OffsetsAt(ctx, topic, start)
	return err
}

type topicReader struct {
	reader
	epochs    []int32 // the leader epoch that led to each of next
	described time.Time
	probed    time.Time // when the ends were asked for
	caughtUp  time.Time // when ends were asked for that have since been reached
	marked    time.Time // caughtUp, as of the last position given
	cleanup   cleanup
	turn      int // the partition that is being read
	// announce is set until the first position has been delivered, where that
	// depends on when the run began. Otherwise a restart would choose anew.
	announce bool
}

// behind returns a partition that has not been read to its end, or -1.
func (r *topicReader) behind() int {
	for i, next := range r.next {
		if next < r.ends[i] {
			return i
		}
	}
	return -1
}

// pollInTurn moves the turn on to a partition that has a delivery, if any has.
func (r *topicReader) pollInTurn() (ready bool, err error) {
	for range r.current {
		ready, err = r.poll(r.turn)
		if ready {
			break
		}
		r.turn = (r.turn + 1) % len(r.current)
	}
	return ready, err
}

// Wait implements source.Waiter.
func (r *topicReader) Wait(ctx context.Context) error {
	if r.announce {
		return nil
	}
	if err := r.await(ctx, -1, r.pollInTurn); err != nil {
		return err
	}
	r.ends[r.turn] = max(r.ends[r.turn], r.current[r.turn].end)
	return nil
}

func (r *topicReader) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	late := r.behind()
	if late < 0 && !r.announce {
		r.caughtUp = r.probed
		if !r.markIsStale() {
			return io.EOF
		}
	}
	if late < 0 || r.announce {
		r.announce = false
		r.fillPosition(c, 0)
		return r.mark(c, 0)
	}
	if err := r.await(ctx, late, r.pollInTurn); err != nil {
		return err
	}
	partition, epoch := r.turn, r.current[r.turn].epoch
	// One partition's records must not block another's, so none stops at its end.
	if err := r.fill(ctx, c, partition, noLimit); err != nil {
		return err
	}
	if r.current[partition] == nil {
		r.turn = (partition + 1) % len(r.current)
	}
	r.epochs[partition], c.Ahead = epoch, r.ahead(c)
	return r.mark(c, int32(partition))
}

// ahead estimates the records before the ends. It takes the offsets that are left
// to have as many gaps, from compaction or transactions, as those of c.
func (r *topicReader) ahead(c *source.Chunk) int64 {
	var left int64
	for i, next := range r.next {
		left += max(r.ends[i]-next, 0)
	}
	passed := max(c.Records[len(c.Records)-1].End-c.Start.Offset, 1)
	return int64(math.Ceil(float64(left) * float64(len(c.Records)) / float64(passed)))
}

func (r *topicReader) mark(c *source.Chunk, partition int32) error {
	text, err := json.Marshal(topicMark{ID: r.fetcher.topic.ID, Partition: partition, Offsets: r.next, Epochs: r.epochs, Current: r.caughtUp.UnixMilli()})
	c.Start.Mark = string(text)
	c.Partition = partition
	c.Partitions = len(r.next)
	r.marked = r.caughtUp
	return err
}

func (r *topicReader) Probe(ctx context.Context) error {
	if _, err := r.pollInTurn(); err != nil {
		return err
	}
	began := time.Now()
	if began.Sub(r.described) >= describePeriod {
		if err := r.findPartitions(ctx); err != nil {
			return err
		}
		r.described = began
	}
	ends, err := r.fetcher.cluster.HighWatermarks(ctx, r.fetcher.topic)
	if err != nil {
		r.described = time.Time{}
		return err
	}
	r.ends, r.probed = ends, began
	return nil
}

// findPartitions starts a new fetcher if partitions have been added.
func (r *topicReader) findPartitions(ctx context.Context) error {
	old := r.fetcher
	topic, err := old.cluster.describeAgain(ctx, old.topic, true)
	if err != nil || topic.Partitions <= len(r.next) {
		return err
	}
	added := make([]int64, topic.Partitions-len(r.next))
	r.next = append(r.next, added...)
	r.ends = append(r.ends, added...)
	r.epochs = padEpochs(r.epochs, topic.Partitions)
	if err := r.start(&fetcher{cluster: old.cluster, topic: topic, numbers: topic.numbers(), epochs: r.epochs, patient: true}); err != nil {
		return err
	}
	old.stop()
	return nil
}
