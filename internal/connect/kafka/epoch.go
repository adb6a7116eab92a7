package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A leader that is elected without all of a partition's log gives the lost offsets
// to new records. Only the leader epoch, which every batch carries, tells those from
// the ones that were read. So a position has the epoch of the batch before it, and
// each later leader is asked where that epoch ends in its log (KIP-320).

// noEpoch is the epoch of a position that no batch has led to, and of old formats.
const noEpoch = -1

// padEpochs returns a copy of epochs for some partitions, with noEpoch for those that it lacks.
func padEpochs(epochs []int32, partitions int) []int32 {
	padded := slices.Repeat([]int32{noEpoch}, partitions)
	copy(padded, epochs)
	return padded
}

// checkEpochs fails if a leader's log lacks records before a position. The slices
// go by numbers, which ascend.
func (c *Cluster) checkEpochs(ctx context.Context, topic Metadata, numbers []int32, next []int64, epochs []int32) error {
	asked := kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic.Name}
	for i, epoch := range epochs {
		p := numbers[i]
		if epoch != noEpoch && epoch < topic.epochs[p] {
			asked.Partitions = append(asked.Partitions,
				kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: p, CurrentLeaderEpoch: topic.epochs[p], LeaderEpoch: epoch})
		}
	}
	if asked.Partitions == nil {
		return nil
	}
	const consumer = -1
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = consumer
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{asked}
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return c.partitionFailure(topic.Name, err)
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				return c.failure(topic.Name, classifyPartition(p.ErrorCode))
			}
			at, known := slices.BinarySearch(numbers, p.Partition)
			if known && p.EndOffset >= 0 && p.EndOffset < next[at] {
				return errTruncated(topic.Name, p.Partition, p.EndOffset, next[at])
			}
		}
	}
	return nil
}

// truncatedError is the replacedError of a partition that has lost its records from end on.
type truncatedError struct {
	replacedError
	partition int32
	end       int64
}

func errTruncated(topic string, partition int32, end, next int64) error {
	cause := fmt.Errorf(
		"topic %s, partition %d: the log was truncated to offset %d at a change of leader, after it had been read to offset %d, so other records now have those offsets",
		topic, partition, end, next)
	return &finalError{truncatedError{replacedError{cause}, partition, end}}
}
