package demo

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/base/wait"
)

const (
	trimPause = 30 * time.Second
	// keptRecords stay in every partition, so that a quiet changelog keeps its last commit.
	keptRecords = 64
)

// trimTopics bounds the broker's memory by deleting what was already there at
// the last turn. The pipeline has read that, and has its tables and state on disk.
func (s *Shop) trimTopics(ctx context.Context) (err error) {
	var ends kadm.ListedOffsets
	for err == nil && wait.For(ctx, trimPause) {
		ends, err = s.trim(ctx, ends)
	}
	return err
}

// trim deletes records before the earlier ends, and returns the present ones.
func (s *Shop) trim(ctx context.Context, earlier kadm.ListedOffsets) (kadm.ListedOffsets, error) {
	earlier.Each(func(end kadm.ListedOffset) {
		if end.Offset > keptRecords {
			_ = s.broker.DeleteRecords(end.Topic, end.Partition, end.Offset-keptRecords) // it may have been trimmed further
		}
	})
	return kadm.NewClient(s.client).ListEndOffsets(ctx)
}
