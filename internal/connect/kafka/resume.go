package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/data/source"
)

// cleanup is how a broker removes a topic's records.
type cleanup struct {
	compacts bool // a key's earlier records go, and in time its tombstone too
	trims    bool // old records go, whatever their keys
	// tombstoneLife is the topic's delete.retention.ms, in milliseconds.
	tombstoneLife int64
}

// hasTrimmed reports whether a topic whose partitions have these starts may have lost rows.
func (c cleanup) hasTrimmed(starts []int64) bool { return c.trims && slices.Max(starts) > 0 }

// HasTrimmed implements source.Trimmer.
func (r *topicReader) HasTrimmed(ctx context.Context) (bool, error) {
	starts, err := r.fetcher.cluster.LogStarts(ctx, r.fetcher.topic)
	return err == nil && r.cleanup.hasTrimmed(starts), err
}

// cleanupOf assumes the worst if this user may not ask.
func (c *Cluster) cleanupOf(ctx context.Context, topic string) (cleanup, error) {
	const kafkaDefault = 24 * time.Hour
	settings, err := c.settings(ctx, topic)
	policy := cmp.Or(settings["cleanup.policy"], "compact,delete")
	return cleanup{
		compacts:      strings.Contains(policy, "compact"),
		trims:         strings.Contains(policy, "delete"),
		tombstoneLife: settings.number("delete.retention.ms", kafkaDefault.Milliseconds()),
	}, err
}

// resume goes on from a position. If something may have been missed since, it asks
// for the topic to be read afresh only if that still has every row. Once retention
// has trimmed it, the kept rows are the only copy of some.
func (r *topicReader) resume(ctx context.Context, c *Cluster, topic Metadata, from source.Position) error {
	var mark topicMark
	if json.Unmarshal([]byte(from.Mark), &mark) != nil || !topic.mayBe(mark.ID) || mark.Partition < 0 || int(mark.Partition) >= len(mark.Offsets) {
		return errRecreated(topic.Name)
	}
	if len(mark.Offsets) > topic.Partitions {
		return c.failure(topic.Name, errNoLeader) // this broker is behind
	}
	mark.Offsets[mark.Partition] = from.Offset
	r.next = slices.Concat(mark.Offsets, make([]int64, topic.Partitions-len(mark.Offsets)))
	r.epochs = padEpochs(mark.Epochs, topic.Partitions)
	r.marked = time.UnixMilli(mark.Current)
	if err := r.passTruncations(ctx, c, topic); err != nil {
		return err
	}
	if slices.Equal(r.next, r.ends) {
		return nil
	}
	starts, err := c.LogStarts(ctx, topic)
	if err != nil {
		return err
	}
	trimmed := r.cleanup.hasTrimmed(starts)
	for p, next := range r.next {
		if next > r.ends[p] || next < starts[p] && !trimmed {
			return errLeftLog(topic.Name, int32(p), next)
		}
		if next < starts[p] {
			c.log.Warn(fmt.Sprintf("topic %s, partition %d: offsets %d to %d were deleted before they were read; its table keeps its rows, and lacks those changes",
				topic.Name, p, next, starts[p]-1))
			r.next[p] = starts[p]
			r.epochs[p] = noEpoch
			r.announce = true
		}
	}
	r.caughtUp = r.marked
	if !r.cleanup.compacts || time.Since(r.caughtUp).Milliseconds() <= r.cleanup.tombstoneLife {
		return nil
	}
	doubt := fmt.Errorf("the kept rows of topic %s are older than its delete.retention.ms, so tombstones may be gone", topic.Name)
	if !trimmed {
		return replacedError{doubt}
	}
	c.log.Warn(doubt.Error() + "; they stay, because retention has removed rows from the topic")
	return nil
}

// passTruncations goes back to where a new leader's log parts from what was read,
// unless the topic can be read afresh.
func (r *topicReader) passTruncations(ctx context.Context, c *Cluster, topic Metadata) error {
	for {
		fault := c.checkEpochs(ctx, topic, topic.numbers(), r.next, r.epochs)
		cut, ok := errors.AsType[truncatedError](fault)
		if !ok {
			return fault
		}
		starts, err := c.LogStarts(ctx, topic)
		if err != nil {
			return err
		}
		if !r.cleanup.hasTrimmed(starts) {
			return fault
		}
		c.log.Warn(fault.Error() + "; its table keeps the lost changes, because retention has removed rows from the topic")
		r.next[cut.partition] = cut.end
		r.epochs[cut.partition] = noEpoch
		r.announce = true
	}
}

// markIsStale reports whether the last position given understates, by a good part
// of a tombstone's life, how recently all had been read. It does on a quiet topic.
func (r *topicReader) markIsStale() bool {
	const share, minMillis = 8, 1000
	return r.cleanup.compacts && r.caughtUp.Sub(r.marked).Milliseconds() > max(r.cleanup.tombstoneLife/share, minMillis)
}
