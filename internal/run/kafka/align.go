package kafka

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/data/event"
)

// A first-stage task that runs ahead of another in event time fills the next
// stage with state that cannot be freed until the other has caught up. So each
// notes its watermark beside the offsets that it commits, and waits while it is
// more than leadRecords ahead of one that is working through a backlog.
//
// That cannot deadlock: the task with the least watermark never waits, and none
// waits for one whose offsets have stopped moving.
const (
	leadRecords = 250_000
	// backlogRecords is how far from its end a partition must be to be waited for.
	backlogRecords = 10_000
	alignmentPoll  = 100 * time.Millisecond
	// stallTime, with two commit intervals, is how long unmoved offsets are waited for.
	stallTime = 3 * time.Second

	// notePrefix starts an offset's metadata, and the watermark follows in decimal.
	notePrefix = "garnish 1 watermark "
)

// watermarkLog remembers where a task's watermark stood leadRecords before its last commit.
type watermarkLog struct {
	commits  []sample // the first is the last that lies so far back, if any does
	trailing atomic.Pointer[event.Time]
}

type sample struct {
	records   int64
	watermark event.Time
}

func (t *watermarkLog) add(now sample) {
	const maxCommits = 64
	if last := len(t.commits) - 1; last < 0 || now.records-t.commits[last].records >= leadRecords/maxCommits {
		t.commits = append(t.commits, now)
	}
	for len(t.commits) > 1 && now.records-t.commits[1].records >= leadRecords {
		t.commits = t.commits[1:]
	}
	if first := t.commits[0]; now.records-first.records >= leadRecords {
		t.trailing.Store(&first.watermark)
	}
}

// noteWatermark returns the metadata of the offsets that the task is committing.
func (s *session) noteWatermark() string {
	if s.id.stage.Index > 0 || !s.id.stage.SendsWatermarks {
		return ""
	}
	s.watermarkLog.add(sample{s.driver.Task().Counts().Records, s.driver.Task().Watermark()})
	return notePrefix + strconv.FormatInt(int64(s.driver.Task().Watermark()), 10)
}

// ahead reports that the task should wait for another.
func (s *session) ahead(ctx context.Context) bool {
	trailing := s.watermarkLog.trailing.Load()
	if trailing == nil || *trailing <= s.slowestWatermark(ctx) {
		return false
	}
	s.Chain.Env.Warner.Warnf("aligned", "%s is far ahead of another in event time, and waits for it to catch up", s.id)
	return true
}

// alignment is what an instance knows of all first-stage tasks, wherever they run.
type alignment struct {
	mu      sync.Mutex
	asked   time.Time
	slowest event.Time
	moves   map[string]move // by partition
}

// move is when a partition was first seen at an offset.
type move struct {
	offset int64
	seen   time.Time
}

// slowestWatermark returns the least of any task that is worth waiting for, or MaxTime.
func (r *Runner) slowestWatermark(ctx context.Context) event.Time {
	a := &r.alignment
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.asked) < alignmentPoll {
		return a.slowest
	}
	ctx, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	// Alignment only saves disk, so where the brokers do not answer, nobody waits.
	committed, _ := r.Cluster.Admin.FetchOffsets(ctx, r.group)
	ends, _ := r.Cluster.Admin.ListEndOffsets(ctx, r.topics.Load().names()...)
	a.asked = time.Now()
	a.judge(committed, ends, r.plan.TaskLimit, stallTime+2*r.MaxCommitInterval)
	return a.slowest
}

func (a *alignment) judge(committed kadm.OffsetResponses, ends kadm.ListedOffsets, limit taskLimit, patience time.Duration) {
	a.slowest = event.MaxTime
	if a.moves == nil {
		a.moves = map[string]move{}
	}
	watermarks := map[int32]event.Time{} // by task; an offset that has not moved has an old note
	var behind []int32
	committed.Each(func(offset kadm.OffsetResponse) {
		note, noted := strings.CutPrefix(offset.Metadata, notePrefix)
		watermark, err := strconv.ParseInt(note, 10, 64)
		if !noted || err != nil || event.Time(watermark) == event.NoTime {
			return // a task has no watermark while one of its partitions is empty
		}
		task := limit.taskOf(offset.Partition)
		if known, ok := watermarks[task]; !ok || event.Time(watermark) > known {
			watermarks[task] = event.Time(watermark)
		}
		name := fmt.Sprint(offset.Topic, " ", offset.Partition)
		if last, known := a.moves[name]; !known || last.offset != offset.At {
			a.moves[name] = move{offset.At, a.asked}
		}
		end, _ := ends.Lookup(offset.Topic, offset.Partition)
		if end.Offset-offset.At >= backlogRecords && a.asked.Sub(a.moves[name].seen) < patience {
			behind = append(behind, task)
		}
	})
	for _, task := range behind {
		a.slowest = min(a.slowest, watermarks[task])
	}
}
