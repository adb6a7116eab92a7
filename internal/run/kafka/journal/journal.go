// Package journal makes one task's commits durable and atomic in Kafka.
//
// A commit is one transaction that holds the task's outputs, the changes to its
// store and the group's offsets. The runner's positions are among those changes,
// as Meta values. The changes go to the task's partition of a compacted
// changelog topic, and reach the store's disk only afterwards. So the changelog
// is the state, and the disk is a copy of it that may be behind but never ahead.
package journal

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/base/wait"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/state"
)

const (
	// minTimeout is also how long a dead task with no successor holds up readers.
	minTimeout = 30 * time.Second
	abortGrace = 2 * time.Second
	// commitBytes is as much changed state as a modest cluster takes within minTimeout.
	commitBytes = 256 << 20
)

// Config says whose journal it is.
type Config struct {
	// Client says how to reach the brokers, and Producer how to write to them.
	Client, Producer []kgo.Opt
	// Limits has the max.message.bytes of the topics that are written, but for the changelog.
	Limits map[string]int
	// BufferBytes, unless it is 0, bounds what is on its way to the brokers. The
	// client's own bound must leave room for the largest record, which may be far more.
	BufferBytes int64
	// ID is the transactional ID. It stays with the task wherever that runs.
	ID string
	// Changelog is made, or given more partitions, if need be.
	Changelog Topic
	Partition int32
	// Placed names other topics whose records say which partition they go to.
	// All the rest are placed by their keys, as Java's producer would.
	Placed []string
	// Group is nil unless a consumer group has assigned the task.
	Group *Group
	// Claimed, unless it is nil, is called once Open has committed its marker, and only the restore is left.
	Claimed        func()
	CommitInterval time.Duration
	Log            *slog.Logger
}

// Journal is one task's way to commit. Its methods are called one at a time.
// After any error, only Close may be called.
type Journal struct {
	cfg    Config
	store  *state.Store
	client *kgo.Client
	sender *Sender
	mirror mirror
	budget budget
	// changelogBytes is the largest message of the changelog, or 0 until that is known.
	changelogBytes atomic.Int64

	open        bool // a transaction has begun
	listing     bool // the store's changes are being gone through, so it cannot be lent
	addsOffsets bool // the brokers add a group to a transaction by themselves
	restored    int64
}

// Open fences every earlier journal of the task, and brings the store, which
// must have no uncommitted changes, up to their last commit. It waits out outages.
//
// Fencing favours the last caller, who may be a zombie. So Open commits a marker
// that the group accepts only from a present member, and restores through that.
func Open(ctx context.Context, cfg Config, store *state.Store) (j *Journal, err error) {
	err = wait.Retry(ctx, cfg.Log, "Kafka", func() error {
		j, err = dial(cfg, store)
		if err != nil {
			return err
		}
		if err = j.takeOver(ctx); err != nil {
			j.Close()
		}
		return AsOutage(err)
	})
	if err != nil {
		return nil, err
	}
	return j, nil
}

func dial(cfg Config, store *state.Store) (j *Journal, err error) {
	j = &Journal{cfg: cfg, store: store}
	j.client, err = kgo.NewClient(slices.Concat(cfg.Client, cfg.Producer, []kgo.Opt{
		kgo.TransactionalID(cfg.ID),
		kgo.TransactionTimeout(minTimeout + cfg.CommitInterval),
		kgo.ProducerBatchMaxBytesFn(j.batchBytes),
		kgo.RecordPartitioner(partitioner{placed: append([]string{cfg.Changelog.Name}, cfg.Placed...)}),
	})...)
	j.sender = NewSender(j.client, Remedy, cfg.Log)
	return j, err
}

func (j *Journal) batchBytes(topic string) int32 {
	if topic == j.cfg.Changelog.Name {
		return connect.BatchBytes(int(j.changelogBytes.Load()))
	}
	return connect.BatchBytes(j.cfg.Limits[topic])
}

func (j *Journal) takeOver(ctx context.Context) error {
	began := time.Now()
	changelog := j.cfg.Changelog
	changelog.Partitions = max(changelog.Partitions, j.cfg.Partition+1)
	found, err := EnsureChangelog(ctx, j.client, changelog)
	if err != nil {
		return err
	}
	j.changelogBytes.Store(int64(found.MessageBytes))
	if _, _, err := j.client.ProducerID(ctx); err != nil {
		return Remedy(fmt.Errorf("transactional ID %s: %w", j.cfg.ID, err))
	}
	marking := time.Now()
	marker, err := j.mark(ctx)
	if err != nil {
		return err
	}
	if j.cfg.Group != nil {
		if err := j.proveMembership(ctx); err != nil {
			return err
		}
	}
	if err := j.end(ctx); err != nil {
		return err
	}
	if j.cfg.Claimed != nil {
		j.cfg.Claimed()
	}
	j.budget = newBudget(time.Since(marking))
	j.store.KeepCommitsNear(commitBytes) // a restore writes only to the disk
	defer j.limitStore()
	return j.restore(ctx, found, marker, began)
}

// limitStore has the store be full, which makes its runner commit, when its changes
// would use up what the records have left of the budget.
func (j *Journal) limitStore() { j.store.KeepCommitsNear(min(j.budget.leftBytes(), commitBytes)) }

// Restored returns how many records Open read from the changelog.
func (j *Journal) Restored() int64 { return j.restored }

// Pending reports whether a commit would have anything to do.
func (j *Journal) Pending() bool { return j.open || j.store.Dirty() }

// Produce adds records to the next commit, as Sender.Send does. Even with none,
// a commit is then pending. The store is Full once the transaction is as large
// as the brokers can be trusted to take in time.
func (j *Journal) Produce(ctx context.Context, records []kgo.Record, release func()) error {
	if !j.open {
		if err := j.client.BeginTransaction(); err != nil {
			return Remedy(fmt.Errorf("transactional ID %s: %w", j.cfg.ID, err))
		}
		j.open = true
	}
	for i := range records {
		j.budget.spentBytes += recordBytes(&records[i])
	}
	j.limitStore()
	began := time.Now()
	var err error
	if j.listing {
		err = j.send(ctx, records, release)
	} else {
		err = j.store.Lend(func() error { return j.send(ctx, records, release) })
	}
	j.budget.waited += time.Since(began)
	return j.checkTopicOf(ctx, err)
}

func (j *Journal) send(ctx context.Context, records []kgo.Record, release func()) error {
	err := j.sender.Send(ctx, records, release)
	if err == nil && j.cfg.BufferBytes > 0 && j.client.BufferedProduceBytes() > j.cfg.BufferBytes {
		err = j.sender.Flush(ctx)
	}
	return err
}

// Commit makes the records produced so far, the store's changes and the group's
// offsets take effect together. With neither records nor changes it does nothing.
func (j *Journal) Commit(ctx context.Context, offsets []Offset) error {
	if err := j.store.Err(); err != nil || !j.Pending() {
		return err
	}
	began, waited, full := time.Now(), j.budget.waited, j.store.Full()
	j.listing = true
	err := j.produceChanges(ctx)
	j.listing = false
	if err != nil {
		return err
	}
	marker, err := j.mark(ctx)
	if err != nil {
		return err
	}
	err = j.store.Lend(func() error { return j.endWith(ctx, offsets) })
	if err != nil {
		return err
	}
	j.budget.waited = waited + time.Since(began)
	j.budget.renew(full)
	j.limitStore()
	j.mirror.Next, j.mirror.AsOf = marker+1, began
	return j.mirror.commit(j.store)
}

func (j *Journal) endWith(ctx context.Context, offsets []Offset) error {
	// The transactional ID guards these offsets. Checking the generation as well
	// would fail every task's commit whenever another task moves.
	if err := j.commitOffsets(ctx, offsets, "", noGeneration); err != nil {
		return err
	}
	return j.end(ctx)
}

// mark writes a transaction's last record and returns its offset, once every
// record has been accepted. Kafka would commit without one that was refused.
func (j *Journal) mark(ctx context.Context) (offset int64, err error) {
	marker := []kgo.Record{j.record([]byte{formatVersion, kindMarker}, []byte{})}
	if err := j.Produce(ctx, marker, nil); err != nil {
		return 0, err
	}
	err = j.store.Lend(func() error { return j.sender.Flush(ctx) })
	if err != nil {
		return 0, j.checkTopicOf(ctx, err)
	}
	return marker[0].Offset, nil
}

func (j *Journal) end(ctx context.Context) error {
	j.open = false // whatever comes of it, it cannot be aborted any more
	if err := j.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return Remedy(fmt.Errorf("committing as transactional ID %s: %w", j.cfg.ID, err))
	}
	return nil
}

// Close gives up what was not committed. It leaves the store open.
func (j *Journal) Close() {
	if j.open {
		// Aborting spares readers the wait for a timeout, and nothing rests on it.
		ctx, cancel := context.WithTimeout(context.Background(), abortGrace)
		defer cancel()
		j.open = false
		if j.client.AbortBufferedRecords(ctx) == nil {
			_ = j.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	j.client.Close()
}

type partitioner struct{ placed []string }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if slices.Contains(p.placed, topic) {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic)
}
