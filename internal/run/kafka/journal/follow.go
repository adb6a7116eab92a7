package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/state"
)

const (
	// A round is how long a follower goes before it looks again at the topic itself.
	shortestRound, longestRound = time.Second, time.Minute
	// followWait is how long a broker may hold a fetch for which it has nothing.
	followWait = 5 * time.Second
)

// follower is a journal that only reads.
type follower struct {
	Journal
	admin   *kgo.Client
	noteLag func(offsets int64)
}

// Follow keeps a store up with what is committed to a task's changelog, until ctx ends. It fences
// nobody, waits out outages, and calls noteLag whenever it learns how far behind it is.
// It leaves the store with no uncommitted changes, so that Open can go on from there.
func Follow(ctx context.Context, cfg Config, admin *kgo.Client, store *state.Store, noteLag func(offsets int64)) error {
	f := &follower{Journal: Journal{cfg: cfg, store: store}, admin: admin, noteLag: noteLag}
	if err := f.mirror.load(store); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := wait.Retry(ctx, cfg.Log, "Kafka", func() error { return AsOutage(f.round(ctx)) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// round reads at least all that had been committed when it began. The copy is then as of that time.
func (f *follower) round(ctx context.Context) error {
	began := time.Now()
	topic := f.cfg.Changelog
	topic.Partitions = max(topic.Partitions, f.cfg.Partition+1)
	changelog, err := EnsureChangelog(ctx, f.admin, topic)
	if err != nil {
		return err
	}
	admin := kadm.NewClient(f.admin)
	stable, err := f.offsetIn(admin.ListCommittedOffsets(ctx, topic.Name))
	if err != nil {
		return err
	}
	end, err := f.offsetIn(admin.ListEndOffsets(ctx, topic.Name))
	if err != nil {
		return err
	}
	length := min(max(changelog.DeleteRetention/4, shortestRound), longestRound)
	err = f.renewing(changelog, end, began, func(from kgo.Offset) error {
		return f.read(ctx, from, stable, began.Add(length))
	})
	if err != nil {
		return err
	}
	f.mirror.AsOf = began
	return f.mirror.commit(f.store)
}

func (f *follower) offsetIn(listed kadm.ListedOffsets, err error) (int64, error) {
	offset, found := listed.Lookup(f.cfg.Changelog.Name, f.cfg.Partition)
	if err == nil && !found {
		err = kerr.LeaderNotAvailable
	}
	if err = errors.Join(err, offset.Err); err != nil {
		return 0, Remedy(fmt.Errorf("following %s: %w", f.place(), err))
	}
	return offset.Offset, nil
}

// read returns once it has come to the stable offset, and until has passed.
func (f *follower) read(ctx context.Context, from kgo.Offset, stable int64, until time.Time) (err error) {
	// A transaction ends in a control record, so only with those does the position reach the end.
	reader, err := f.newReader(from, kgo.KeepControlRecords(), kgo.FetchMaxWait(followWait), kgo.DisableFetchSessions())
	if err != nil {
		return err
	}
	defer reader.Close()
	parts := assembler{torn: map[string]bool{}}
	resume := f.mirror.Next // the last offset at which no value was half read
	defer func() {
		f.mirror.Next = resume
		if commitErr := f.mirror.commit(f.store); commitErr != nil {
			err = commitErr
		}
	}()
	resting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for end := stable; ; {
		f.noteLag(max(0, end-f.mirror.Next))
		polling := ctx
		if resume >= stable {
			polling = resting
		}
		fetches, err := f.poll(polling, reader)
		if polling.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) { end = max(end, p.LastStableOffset) })
		for record := range fetches.RecordsAll() {
			if record.Attrs.IsControl() {
				f.mirror.Next = record.Offset + 1
			} else if err := f.apply(&parts, record); err != nil {
				return err
			}
			if parts.settled() {
				resume = f.mirror.Next
			}
		}
	}
}
