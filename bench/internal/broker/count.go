package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// count adds up what the headers of a topic's batches say, which spares unpacking them. It is not sure if
// a transaction was aborted.
func (b *Broker) count(ctx context.Context, topic string, to ends) (records int, sure bool, err error) {
	const bodyAt, isMarker = 12, 1 << 5
	listed, err := b.admin.ListTopics(ctx, topic)
	if err != nil {
		return 0, false, err
	}
	for partition, end := range to {
		for next := int64(0); next < end; {
			answer, err := b.fetch(ctx, kmsg.FetchRequestTopic{Topic: topic, TopicID: listed[topic].ID}, int32(partition), next)
			if err != nil || len(answer.AbortedTransactions) > 0 {
				return 0, false, err
			}
			var batch kmsg.RecordBatch // the last may be cut short
			for rest := answer.RecordBatches; next < end && batch.ReadFrom(rest) == nil; rest = rest[bodyAt+batch.Length:] {
				next = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
				if batch.Attributes&isMarker == 0 {
					records += int(batch.NumRecords)
				}
			}
		}
	}
	return records, true, nil
}

func (b *Broker) fetch(ctx context.Context, topic kmsg.FetchRequestTopic, partition int32, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, 4*fetchBytes
	topic.Partitions = append(topic.Partitions, asked)
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = int8(committed)
	request.Topics = []kmsg.FetchRequestTopic{topic}
	response, err := request.RequestWith(ctx, b.client.SeedBrokers()[0])
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errors.New("the answer leaves it out")
	} else if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", topic.Topic, err)
	}
	return &response.Topics[0].Partitions[0], nil
}
