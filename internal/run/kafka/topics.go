package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/base/wait"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/kafka/journal"
)

const (
	// What a task may have in flight to the brokers.
	minBufferBytes, maxBufferBytes = 1 << 20, 4 << 20
	// bufferedRecordBytes is about what the client needs to keep track of one record.
	bufferedRecordBytes = 256

	// batchFramingBytes is more than a batch needs around one value.
	batchFramingBytes = 256

	// bundleBytes bounds a record of several events, which its receiver takes whole or not at all.
	bundleBytes = 32 << 10

	trimTimeout = 5 * time.Second
)

// ask waits out outages.
func (r *Runner) ask(ctx context.Context, try func() error) error {
	return wait.Retry(ctx, r.Log, "Kafka", try)
}

// ends returns where the partitions of a topic end.
func (r *Runner) ends(ctx context.Context, name string) ([]int64, error) {
	topic, err := r.Cluster.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	return r.Cluster.HighWatermarks(ctx, topic)
}

// committedOffsets returns none for a group that has never had a member.
func (r *Runner) committedOffsets(ctx context.Context) (kadm.OffsetResponses, error) {
	committed, err := r.Cluster.Admin.FetchOffsets(ctx, r.group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("group %s: %w", r.group, connect.Classify(err))
	}
	return committed, nil
}

func (r *Runner) internalTopic(name string, partitions int32) journal.Topic {
	return journal.Topic{Name: name, Partitions: partitions, Replication: int16(r.Cluster.Config.Replication)}
}

// journalOf returns the settings that all of the runner's journals share. With next,
// the journal also writes to that stage.
func (r *Runner) journalOf(id, changelog string, next *stage) journal.Config {
	limits := map[string]int{}
	tasks := int64(0)
	maps.Copy(limits, r.RecordLimits)
	for _, s := range r.stages {
		tasks += int64(s.Tasks)
	}
	var placed []string
	if next != nil {
		placed = next.topics
		limits[next.Topic] = next.messageBytes
	}
	buffer := int(min(max(r.BufferBytes/max(tasks, 1), minBufferBytes), maxBufferBytes))
	largest := slices.Max(append(slices.Collect(maps.Values(limits)), connect.DefaultMaxRecordBytes))
	return journal.Config{
		Client: r.client, Limits: limits, Placed: placed, BufferBytes: int64(buffer),
		Producer: append(connect.ProducerOptions(r.Cluster.Config, limits),
			kgo.MaxBufferedBytes(max(buffer, largest)), kgo.MaxBufferedRecords(buffer/bufferedRecordBytes)),
		ID: id, Changelog: r.internalTopic(changelog, 1), CommitInterval: r.CommitInterval, Log: r.Log,
	}
}

// publish produces what an output's encoder has framed in data, which may be used again.
func (r *Runner) publish(ctx context.Context, to *journal.Journal, output int, data []byte) error {
	records, release := connect.Records(r.Chain.Env.Pipeline.Outputs[output].Topic, data)
	return to.Produce(ctx, records, release)
}

// trim deletes the records of a repartition topic that a task has committed.
func (r *Runner) trim(ctx context.Context, id taskID, next int64) {
	ctx, cancel := context.WithTimeout(ctx, trimTimeout)
	defer cancel()
	topic := id.stage.topics[0]
	before := kadm.Offsets{}
	before.AddOffset(topic, id.number, next, -1)
	responses, err := r.Cluster.Admin.DeleteRecords(ctx, before)
	err = errors.Join(err, responses.Error())
	if err != nil && ctx.Err() == nil {
		r.Chain.Env.Warner.Warnf("trim "+topic, "topic %s cannot be trimmed, and grows until it can: %v", topic, connect.Classify(err))
	}
}
