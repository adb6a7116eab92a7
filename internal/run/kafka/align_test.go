package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/data/event"
)

func TestTrailLiesAboutTheLeadBehind(t *testing.T) {
	var watermarkLog watermarkLog
	for records := int64(0); records < 4*leadRecords; records += 100 {
		watermarkLog.add(sample{records, event.Time(records)})
		trailing := watermarkLog.trailing.Load()
		if (trailing != nil) != (records >= leadRecords) {
			t.Fatalf("after %d records, the trailing watermark is %v", records, trailing)
		}
		if trailing != nil && (records-int64(*trailing) < leadRecords || records-int64(*trailing) > leadRecords*11/10) {
			t.Fatalf("after %d records, the watermarkLog is at %d", records, *trailing)
		}
	}
	if len(watermarkLog.commits) > 70 {
		t.Errorf("%d commits are remembered", len(watermarkLog.commits))
	}
}

func TestOnlyAMovingBacklogIsWaitedFor(t *testing.T) {
	const end = 10 * backlogRecords
	var f alignment
	var limit taskLimit
	ask := func(after time.Duration, want event.Time, offsets ...int64) {
		t.Helper()
		committed, ends := kadm.OffsetResponses{}, kadm.ListedOffsets{"in": {}}
		for i, at := range offsets {
			committed.Add(kadm.OffsetResponse{Offset: kadm.Offset{Topic: "in", Partition: int32(i), At: at, Metadata: fmt.Sprint(notePrefix, i+1)}})
			ends["in"][int32(i)] = kadm.ListedOffset{Offset: end}
		}
		f.asked = f.asked.Add(after)
		if f.judge(committed, ends, limit, stallTime); f.slowest != want {
			t.Errorf("at %v the slowest is %d, want %d", offsets, f.slowest, want)
		}
	}
	ask(0, 1, 0, 0)
	ask(stallTime, 2, 0, 5) // the first has stalled
	ask(time.Second, 1, 5, 6)
	ask(time.Second, 2, end-1, 7) // and now has no backlog
	ask(time.Second, event.MaxTime, end, end)
	limit = 2
	ask(time.Second, 3, 1, end, 1) // the first and the last are one task, whose newest note counts
}
