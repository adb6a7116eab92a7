package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task"
)

func TestTrailLiesAboutTheLeadBehind(t *testing.T) {
	var trail trail
	for records := int64(0); records < 4*leadRecords; records += 100 {
		trail.add(footprint{records, event.Time(records)})
		trailing := trail.trailing.Load()
		if (trailing != nil) != (records >= leadRecords) {
			t.Fatalf("after %d records, the trailing watermark is %v", records, trailing)
		}
		if trailing != nil && (records-int64(*trailing) < leadRecords || records-int64(*trailing) > leadRecords*11/10) {
			t.Fatalf("after %d records, the trail is at %d", records, *trailing)
		}
	}
	if len(trail.commits) > 70 {
		t.Errorf("%d commits are remembered", len(trail.commits))
	}
}

func TestOnlyAMovingBacklogIsWaitedFor(t *testing.T) {
	const end = 10 * backlogRecords
	var f field
	ask := func(after time.Duration, want event.Time, offsets ...int64) {
		t.Helper()
		committed, ends := kadm.OffsetResponses{}, kadm.ListedOffsets{"in": {}}
		for i, at := range offsets {
			committed.Add(kadm.OffsetResponse{Offset: kadm.Offset{Topic: "in", Partition: int32(i), At: at, Metadata: fmt.Sprint(notePrefix, i+1)}})
			ends["in"][int32(i)] = kadm.ListedOffset{Offset: end}
		}
		f.asked = f.asked.Add(after)
		if f.judge(committed, ends, stallTime); f.slowest != want {
			t.Errorf("at %v the slowest is %d, want %d", offsets, f.slowest, want)
		}
	}
	ask(0, 1, 0, 0)
	ask(stallTime, 2, 0, 5) // the first has stalled
	ask(time.Second, 1, 5, 6)
	ask(time.Second, 2, end-1, 7) // and now has no backlog
	ask(time.Second, event.MaxTime, end, end)
}

func TestReceiverIsCaughtUpAsFarAsItsBusySendersAre(t *testing.T) {
	var all senders
	all.expect(3)
	for _, m := range []mark{
		{kind: kindWatermark, sender: 0, watermark: 5}, {kind: kindCaughtUp, sender: 0, watermark: 900},
		{kind: kindCaughtUp, sender: 1, watermark: 800}, {kind: kindEvent, sender: 1, watermark: 6}, {kind: kindIdle, sender: 2},
	} {
		read, _, err := cutHead(appendHead(nil, m))
		if err != nil {
			t.Fatal(err)
		}
		all.heed(read)
	}
	j := &job{Job: &task.Job{Status: make([]task.Status, 1)}}
	if err := all.receive(j); err != nil {
		t.Fatal(err)
	}
	if watermark, _ := all.watermark(); watermark != 5 || j.CaughtUp != 800 {
		t.Errorf("the watermark is %d and the senders were caught up at %d, want 5 and 800", watermark, j.CaughtUp)
	}
}
