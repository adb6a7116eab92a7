package load

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// memoryTopic is a topic whose partitions are read in a random order.
type memoryTopic struct {
	random     *rand.Rand
	partitions [][]source.Record
	clock      time.Duration
}

// send appends a record, or with no value a tombstone. Several have one timestamp if step is 0.
func (m *memoryTopic) send(partition int, step time.Duration, key, value string, headers ...event.Header) {
	m.clock += step
	offset := int64(len(m.partitions[partition]))
	record := source.Record{
		Message:   &event.Message{Timestamp: event.Time(m.clock), Headers: headers},
		Tombstone: value == "", Line: offset, End: offset + 1,
	}
	if key != "" {
		record.Message.Key = []byte(key)
	}
	if value != "" {
		record.JSON = slices.Clip([]byte(value))
	}
	m.partitions[partition] = append(m.partitions[partition], record)
}

func (m *memoryTopic) Open(_ context.Context, from source.Position) (source.Reader, error) {
	r := &memoryReader{memoryTopic: m}
	if from.Mark == "" {
		return r, nil
	}
	return r, json.Unmarshal([]byte(from.Mark), &r.next)
}

type memoryReader struct {
	*memoryTopic
	next []int
}

func (r *memoryReader) Read(_ context.Context, c *source.Chunk) error {
	c.Reset()
	r.next = append(r.next, make([]int, len(r.partitions)-len(r.next))...)
	var behind []int
	for p, records := range r.partitions {
		if left := len(records) - r.next[p]; left > 0 {
			behind, c.Ahead = append(behind, p), c.Ahead+int64(left)
		}
	}
	if behind == nil {
		return io.EOF
	}
	p := behind[r.random.IntN(len(behind))]
	count := min(1+r.random.IntN(1<<r.random.IntN(9)), len(r.partitions[p])-r.next[p])
	c.Records = append(c.Records, r.partitions[p][r.next[p]:][:count]...)
	r.next[p] += count
	mark, err := json.Marshal(r.next)
	c.Start = source.Position{Origin: event.PartitionOrigin("t", int32(p)), Mark: string(mark)}
	c.Partition, c.Partitions, c.Ahead = int32(p), len(r.partitions), c.Ahead-int64(count)
	return err
}

func (*memoryReader) Close() error { return nil }

// memoryRig is a kept table on a memoryTopic.
type memoryRig struct {
	*memoryTopic
	t       *testing.T
	spec    config.Table
	dir     string
	budget  int64
	wall    func() event.Time
	cadence Cadence
	indexes []table.Index // beside the key's
	feed    *Feed
}

func newMemoryRig(t *testing.T, seed uint64, partitions int, settings config.Table) *memoryRig {
	settings.Name, settings.Topic = "t", "t"
	topic := &memoryTopic{random: rand.New(rand.NewPCG(seed, 1)), partitions: make([][]source.Record, partitions), clock: time.Hour}
	r := &memoryRig{memoryTopic: topic, t: t, spec: settings, dir: t.TempDir(), budget: 1 << 30}
	r.wall = func() event.Time { return event.MaxTime - 1 }
	t.Cleanup(r.stop)
	return r
}

func (r *memoryRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *memoryRig) stop() {
	if r.feed != nil {
		r.must(r.feed.loader.close())
	}
	r.feed = nil
}

// catchUp starts the table if it is stopped, and has it read all that has been sent.
func (r *memoryRig) catchUp() {
	r.t.Helper()
	r.must(r.probe())
}

func (r *memoryRig) probe() error {
	r.t.Helper()
	if r.feed == nil {
		log := slog.New(slog.DiscardHandler)
		var err error
		r.feed, err = NewLog(Config{
			Use:    &catalog.TableUse{Spec: &r.spec, Indexes: append([]table.Index{{}}, r.indexes...)},
			Source: r.memoryTopic, Workers: 1, ChunkBytes: 1 << 10, Cadence: r.cadence, Log: log, Warner: report.NewWarner(log),
			Storage: table.Config{Dir: r.dir, Keep: true, Budget: table.NewBudget(r.budget), Clock: r.wall},
		}, nil)
		r.must(err)
	}
	return r.feed.probe(r.t.Context())
}

// ask returns the row of a key at a time, or nil and why.
func (r *memoryRig) ask(key string, at event.Time) (row []byte, miss table.Reason) {
	query := []table.Query{{Key: []byte(key), At: at}}
	r.must(r.feed.loader.view().Lookup(0, query, new(event.Arena)))
	return query[0].Row, query[0].Miss
}
