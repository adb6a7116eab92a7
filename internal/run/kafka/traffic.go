package kafka

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// An event waits in the next stage until every first-stage task has looked at its
// own partitions, and has said so. While any input has traffic, all tasks therefore
// look twice in a commit interval. Otherwise they do so seldom, and cost little.
const (
	quietProbePeriod = time.Second
	// trafficLinger is how long after its last record an input counts as having traffic.
	trafficLinger = 3 * time.Second
)

// traffic is what an instance knows of all partitions of the inputs, whoever reads them.
type traffic struct {
	mu    sync.Mutex // held by the one task that is asking the brokers
	asked time.Time
	ends  int64 // their sum

	lastSeen atomic.Int64 // in Unix nanoseconds
}

// probePeriod returns how often the task asks where its partitions end.
func (s *session) probePeriod(ctx context.Context) time.Duration {
	stage := s.id.stage
	ordered := stage.SendsWatermarks && s.firstTasks() > 1
	switch {
	case stage.Index > 0:
		return quietProbePeriod
	case ordered && s.hasTraffic(ctx):
		return min(s.CommitInterval/2, quietProbePeriod)
	case stage.SendsWatermarks:
		return quietProbePeriod // each look is a mark, and so a commit
	}
	return quietProbePeriod / 2
}

// firstTasks returns how many tasks the inputs now need.
func (r *Runner) firstTasks() int32 { return r.plan.TaskLimit.tasksFor(r.topics.Load().width()) }

func (t *traffic) note(now time.Time) { t.lastSeen.Store(now.UnixNano()) }

// hasTraffic asks the brokers only about what this instance's tasks cannot tell it.
func (r *Runner) hasTraffic(ctx context.Context) bool {
	t := &r.traffic
	if t.mu.TryLock() {
		defer t.mu.Unlock()
		isDue := time.Since(t.asked) >= r.CommitInterval
		if isDue && !r.runsAllFirstTasks() {
			r.askForTraffic(ctx)
		}
	}
	return time.Since(time.Unix(0, t.lastSeen.Load())) < trafficLinger
}

func (r *Runner) runsAllFirstTasks() bool {
	own, _ := r.ownTasks(r.stages[0])
	return len(own) >= int(r.firstTasks())
}

func (r *Runner) askForTraffic(ctx context.Context) {
	t := &r.traffic
	ctx, cancel := context.WithTimeout(ctx, quietProbePeriod)
	defer cancel()
	listed, _ := r.Cluster.Admin.ListEndOffsets(ctx, r.topics.Load().names()...) // this only saves time
	var ends int64
	listed.Each(func(end kadm.ListedOffset) { ends += end.Offset })
	t.asked = time.Now()
	if ends != t.ends {
		t.ends = ends
		t.note(t.asked)
	}
}
