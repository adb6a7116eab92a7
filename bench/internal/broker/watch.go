package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const pollInterval = 25 * time.Millisecond

type isolation int8

const (
	uncommitted isolation = iota
	committed
)

// ends is the offset that follows each partition's last record or transaction marker.
type ends []int64

func (e ends) total() (sum int64) {
	for _, offset := range e {
		sum += offset
	}
	return sum
}

// AwaitFirst returns once the topic has a record, committed or not.
func (b *Broker) AwaitFirst(ctx context.Context, topic string) error {
	return poll(ctx, func() (bool, error) {
		written, err := b.offsets(ctx, topic, uncommitted)
		return written.total() > 0, err
	})
}

// AwaitCommitted returns once a read-committed view of the output has a record for each of the input's.
// Every engine keeps an event's key, partition and order, so that is when both topics end in the same
// keys. Offsets count transaction markers too, so they only tell when it is worth looking; and a group's
// offsets are of no use, since Flink's trail its transactions by up to 10 s.
func (b *Broker) AwaitCommitted(ctx context.Context, input, output string) error {
	events, err := b.offsets(ctx, input, committed)
	if err != nil {
		return err
	}
	want, err := lastKeys(ctx, input, events)
	if err != nil {
		return err
	}
	var examined ends
	return poll(ctx, func() (bool, error) {
		visible, err := b.offsets(ctx, output, committed)
		if err != nil || visible.total() < events.total() || slices.Equal(visible, examined) {
			return false, err
		}
		examined = visible
		got, err := lastKeys(ctx, output, visible)
		return slices.Equal(got, want), err
	})
}

// AwaitCount reads the topic from its start, until that many committed records have come.
func (b *Broker) AwaitCount(ctx context.Context, topic string, records int) error {
	client, err := newClient(kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for records > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		records -= fetches.NumRecords()
	}
	return nil
}

// offsets costs the broker one request, unless the topic is so new that it must be asked again.
func (b *Broker) offsets(ctx context.Context, topic string, level isolation) (ends, error) {
	const latest = -1
	asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for number := range int32(b.partitions[topic]) {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = number, latest
		asked.Partitions = append(asked.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(level)
	request.Topics = []kmsg.ListOffsetsRequestTopic{asked}
	found := make(ends, b.partitions[topic])
	err := poll(ctx, func() (bool, error) {
		response, err := b.client.SeedBrokers()[0].RetriableRequest(ctx, request)
		if err != nil {
			return false, err
		}
		for _, partition := range response.(*kmsg.ListOffsetsResponse).Topics[0].Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); kerr.IsRetriable(err) {
				return false, nil
			} else if err != nil {
				return false, err
			}
			found[partition.Partition] = partition.Offset
		}
		return true, nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the offsets of %s: %w", topic, err)
	}
	return found, nil
}

func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if done, err := done(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
