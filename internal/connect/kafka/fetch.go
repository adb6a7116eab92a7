package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
)

const (
	readUncommitted, readCommitted = 0, 1

	// fetchWait is how long a broker holds a fetch that finds nothing. It answers
	// at once when a record arrives.
	fetchWait = 5 * time.Second
	// partialFetchWait is that of a fetch that leaves out partitions, which may soon have room.
	partialFetchWait = 50 * time.Millisecond
	// fetchBytes bounds a fetch, as compressed; a larger batch still comes whole.
	fetchBytes = 1 << 20
	// The partitions of a fetcher share inboxBytes, but each gets minDeliveryBytes.
	inboxBytes, minDeliveryBytes = 4 << 20, 64 << 10
	// leaderPause spaces out the attempts to find a partition's new leader.
	leaderPause = 100 * time.Millisecond
	leaderTries = 10
	// lastFetchByName is the last version of a fetch that needs no topic ID.
	lastFetchByName = 12
)

var errNoLeader = &connector.OutageError{Err: errors.New("a partition has no leader")}

// A fetcher reads some partitions of a topic ahead of their reader, by one delivery
// each, with one fetch at a time from each leader. It sends its own requests because the
// client's consumer does not say how far a fetch went that held no record.
type fetcher struct {
	cluster *Cluster
	client  *kgo.Client // its own, since a held fetch blocks the connection
	topic   Metadata
	numbers []int32 // of its partitions, in ascending order
	next    []int64 // where to fetch each
	epochs  []int32 // the leader epoch that led to each of next; nil if none is known
	// patient waits for a deleted topic to come back, where otherwise that is final.
	patient bool

	inbox  *inbox
	done   chan struct{}
	cancel context.CancelFunc
}

func (f *fetcher) start() (err error) {
	options := []kgo.Opt{kgo.RequestRetries(2)}
	if f.topic.ID == NoTopicID { // the brokers may be upgraded while this runs
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), lastFetchByName)
		options = append(options, kgo.MaxVersions(versions))
	}
	f.client, err = f.cluster.NewClient(options...)
	if err != nil {
		return err
	}
	f.epochs = padEpochs(f.epochs, len(f.next))
	ctx, cancel := context.WithCancel(context.Background())
	f.inbox = newInbox(len(f.next))
	f.done = make(chan struct{})
	f.cancel = cancel
	go func() {
		defer close(f.done)
		f.inbox.fail(wait.Follow(ctx, f.cluster.log, "topic "+f.topic.Name, func(answered func()) error { return f.follow(ctx, answered) }))
	}()
	return nil
}

func (f *fetcher) stop() {
	f.cancel()
	<-f.done
	f.client.Close()
}

// follow fetches until a fault is final, or has outlasted a change of leader. A
// timeout has: it takes so long that it would pass for a spell of healthy fetches.
func (f *fetcher) follow(ctx context.Context, answered func()) error {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := f.fetchFromLeaders(ctx, answered)
		if time.Since(began) > fetchWait {
			failures = 0
		}
		if !has[*connector.OutageError](err) || timedOut(err) || failures == leaderTries {
			return err
		}
		if !wait.For(ctx, leaderPause) {
			return ctx.Err()
		}
	}
}

func (f *fetcher) fetchFromLeaders(ctx context.Context, answered func()) error {
	now, err := f.cluster.describeAgain(ctx, f.topic, f.patient)
	if err != nil {
		return err
	}
	led := map[int32][]int{} // indexes into numbers
	for i, p := range f.numbers {
		if int(p) >= now.Partitions || now.leaders[p] < 0 {
			return errNoLeader
		}
		led[now.leaders[p]] = append(led[now.leaders[p]], i)
	}
	if err := f.cluster.checkEpochs(ctx, now, f.numbers, f.next, f.epochs); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for leader, indexes := range led {
		group.Go(func() error {
			for turn := 0; ; turn++ {
				if err := f.fetch(ctx, leader, indexes, now.epochs, turn); err != nil {
					return err
				}
				answered()
			}
		})
	}
	return group.Wait()
}

// describeAgain fails unless the topic is still the one that was described.
func (c *Cluster) describeAgain(ctx context.Context, topic Metadata, patient bool) (Metadata, error) {
	now, err := c.Describe(ctx, topic.Name)
	switch {
	case patient && errors.Is(err, ErrNoTopic):
		return now, &connector.OutageError{Err: fmt.Errorf("topic %s has been deleted", topic.Name)}
	case err == nil && !now.mayBe(topic.ID):
		return now, errRecreated(topic.Name)
	}
	return now, err
}

// replacedError says why a position is of no more use.
type replacedError struct{ error }

func (replacedError) Is(target error) bool { return target == source.ErrReplaced }

// recreatedError is the replacedError of a topic whose name another has taken.
type recreatedError struct{ replacedError }

func errRecreated(topic string) error {
	return &finalError{recreatedError{replacedError{fmt.Errorf("topic %s was deleted and made again, so the saved position means nothing in it", topic)}}}
}

func errLeftLog(topic string, partition int32, offset int64) error {
	return &finalError{replacedError{fmt.Errorf(
		"topic %s, partition %d: offset %d is no longer in the log, so records were deleted before they were read", topic, partition, offset)}}
}

// fetch makes one request, for those of a leader's partitions that have room. They take
// turns to come first, since the first may use up the answer's size. A leader whose epoch
// is not in leaderEpochs refuses it, so none is read from before checkEpochs has seen its log.
func (f *fetcher) fetch(ctx context.Context, leader int32, indexes []int, leaderEpochs []int32, turn int) error {
	free, err := f.inbox.awaitRoom(ctx, indexes)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis = int32(fetchWait.Milliseconds())
	if len(free) < len(indexes) {
		request.MaxWaitMillis = int32(partialFetchWait.Milliseconds())
	}
	request.MinBytes = 1
	request.MaxBytes = fetchBytes
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: f.topic.Name, TopicID: f.topic.id}}
	for i := range free {
		index := free[(turn+i)%len(free)]
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = f.numbers[index]
		p.CurrentLeaderEpoch = leaderEpochs[p.Partition]
		p.FetchOffset = f.next[index]
		p.PartitionMaxBytes = int32(min(max(inboxBytes/len(f.numbers), minDeliveryBytes), fetchBytes))
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p)
	}
	response, err := request.RequestWith(ctx, f.client.Broker(int(leader)))
	if err == nil && response.ErrorCode != 0 {
		err = classifyPartition(response.ErrorCode)
	}
	if err != nil {
		return f.cluster.failure(f.topic.Name, err)
	}
	for _, t := range response.Topics {
		for i := range t.Partitions {
			if err := f.deliver(&t.Partitions[i], free); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fetcher) deliver(answer *kmsg.FetchResponseTopicPartition, asked []int) error {
	at, known := slices.BinarySearch(f.numbers, answer.Partition)
	switch {
	case !known || !slices.Contains(asked, at):
		return finalf("topic %s: the broker sent partition %d, which was not asked for", f.topic.Name, answer.Partition)
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code:
		return errLeftLog(f.topic.Name, answer.Partition, f.next[at])
	case answer.ErrorCode != 0:
		return f.cluster.failure(f.topic.Name, classifyPartition(answer.ErrorCode))
	}
	d := newDelivery(f.topic.Name, answer, f.next[at])
	if d == nil {
		return nil
	}
	if len(f.numbers) > inboxBytes/fetchBytes {
		d.packed = bytes.Clone(d.packed) // or each partition might keep another whole answer alive
	}
	f.next[at], f.epochs[at] = d.end, d.epoch
	f.inbox.put(at, d)
	return nil
}
