package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/base/wait"
)

const (
	noGeneration = -1
	noOffset     = -1
	maxTries     = 12
)

// Group is the consumer group whose offsets are part of each commit.
type Group struct {
	Name string
	// Topic and Partition are one of the task's inputs.
	Topic     string
	Partition int32
	// Member returns this instance's present place in the group.
	Member func() (id string, generation int32)
}

// Offset is the next record that a task will read from a partition.
type Offset struct {
	Topic     string
	Partition int32
	Next      int64
	Note      string // kept by the group as the offset's metadata
}

// proveMembership adds to the transaction an offset commit that changes nothing,
// and that the group refuses unless it comes from its present generation.
func (j *Journal) proveMembership(ctx context.Context) error {
	group := j.cfg.Group
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, j.client)
	if err != nil {
		return Remedy(err)
	}
	j.addsOffsets = slices.ContainsFunc(versions.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	})
	committed, err := kadm.NewClient(j.client).FetchOffsets(ctx, group.Name)
	if err != nil {
		return Remedy(fmt.Errorf("group %s: %w", group.Name, err))
	}
	same := Offset{Topic: group.Topic, Partition: group.Partition, Next: noOffset}
	if offset, ok := committed.Lookup(group.Topic, group.Partition); ok {
		same.Next = offset.At
	}
	member, generation := group.Member()
	if member == "" || generation < 0 {
		return fmt.Errorf("group %s: %w", group.Name, ErrRejoin)
	}
	return j.commitOffsets(ctx, []Offset{same}, member, generation)
}

func (j *Journal) commitOffsets(ctx context.Context, offsets []Offset, member string, generation int32) error {
	if j.cfg.Group == nil || len(offsets) == 0 {
		return nil
	}
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.Group = j.cfg.ID, j.cfg.Group.Name
	request.MemberID, request.Generation = member, generation
	for _, offset := range offsets {
		partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset, partition.Metadata = offset.Partition, offset.Next, &offset.Note
		topic := kmsg.NewTxnOffsetCommitRequestTopic()
		topic.Topic = offset.Topic
		topic.Partitions = append(topic.Partitions, partition)
		request.Topics = append(request.Topics, topic)
	}
	var err error
	request.ProducerID, request.ProducerEpoch, err = j.client.ProducerID(ctx)
	if err == nil && !j.addsOffsets {
		err = persist(ctx, func() error { return j.addGroup(ctx, request) })
	}
	if err == nil {
		err = persist(ctx, func() error { return j.sendOffsets(ctx, request) })
	}
	if err != nil {
		return Remedy(fmt.Errorf("committing the offsets of group %s: %w", request.Group, err))
	}
	return nil
}

func (j *Journal) addGroup(ctx context.Context, commit *kmsg.TxnOffsetCommitRequest) error {
	request := kmsg.NewPtrAddOffsetsToTxnRequest()
	request.TransactionalID, request.Group = commit.TransactionalID, commit.Group
	request.ProducerID, request.ProducerEpoch = commit.ProducerID, commit.ProducerEpoch
	response, err := request.RequestWith(ctx, j.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func (j *Journal) sendOffsets(ctx context.Context, request *kmsg.TxnOffsetCommitRequest) error {
	response, err := request.RequestWith(ctx, j.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}

// persist repeats a request for a few seconds while a coordinator is busy.
func persist(ctx context.Context, try func() error) error {
	for tries := 1; ; tries++ {
		err := try()
		if busy := kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions); !busy || tries == maxTries {
			return err
		}
		if !wait.For(ctx, time.Millisecond<<tries) {
			return ctx.Err()
		}
	}
}
