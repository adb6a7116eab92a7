package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/kafka/journal"
)

const (
	memberName = "member"
	// discoveryPeriod is how soon added partitions are found.
	discoveryPeriod = 5 * time.Second
	leaveGrace      = 3 * time.Second
)

// partitions is what the group hands out and takes back, by topic.
type partitions = map[string][]int32

// assignedTopics returns those whose partitions stand for a stage's tasks in the group.
func (r *Runner) assignedTopics(s *stage) []string {
	if s.Index == 0 && r.plan.ByChangelog {
		return []string{changelogTopic(s.prefix)}
	}
	return s.topics
}

// takePart runs the tasks that the group assigns, until ctx ends.
func (r *Runner) takePart(ctx context.Context) (err error) {
	var topics []string
	for _, s := range r.stages {
		topics = append(topics, r.assignedTopics(s)...)
	}
	session := r.Cluster.Config.SessionTimeout
	b := &balancer{
		GroupBalancer: kgo.CooperativeStickyBalancer(), inputs: r.assignedTopics(r.stages[0]), limit: r.plan.TaskLimit, card: r.card,
	}
	if !r.UntilEnd {
		b.standbys = config.Standbys(r.Cluster.Config)
	}
	r.member, err = r.Cluster.NewClient(
		kgo.ConsumerGroup(r.group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit(),
		kgo.Balancers(b),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(min(session/4, 500*time.Millisecond)),
		kgo.MetadataMinAge(time.Second), kgo.MetadataMaxAge(discoveryPeriod),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, added partitions) { r.assign(added, *b.duties.Load()) }),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, taken partitions) { r.release(taken, false) }),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, taken partitions) { r.release(taken, true) }),
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return nil, nil // the tasks do the reading
		}),
	)
	if err != nil {
		return err
	}
	close(r.joined)
	var tender sync.WaitGroup
	tender.Go(func() { r.watch(ctx, r.tendCopies) })
	r.fail(r.pollGroup(ctx))
	tender.Wait()

	r.mu.Lock()
	workers := slices.Collect(maps.Values(r.workers))
	r.mu.Unlock()
	for _, w := range workers {
		<-w.done
	}
	leaving, cancel := context.WithTimeout(context.Background(), leaveGrace)
	defer cancel()
	_ = r.member.LeaveGroupContext(leaving) // or else the session times out
	r.member.Close()
	r.placing.Lock()
	defer r.placing.Unlock()
	r.keepStandbys(nil)
	return nil
}

// pollGroup returns an error only if the group will never have this instance.
func (r *Runner) pollGroup(ctx context.Context) error {
	for {
		err := r.member.PollFetches(ctx).Err()
		if ctx.Err() != nil {
			return nil
		}
		if _, ofGroup := errors.AsType[*kgo.ErrGroupSession](err); !ofGroup {
			continue // each task hears of its own partitions
		}
		err = journal.Remedy(err)
		if !canReopen(err) {
			return fmt.Errorf("group %s: %w", r.group, err)
		}
	}
}

// taskOf returns the number of the task that reads a partition of one of a stage's topics.
func (r *Runner) taskOf(s *stage, partition int32) int32 {
	if s.Index > 0 {
		return partition
	}
	return r.plan.TaskLimit.taskOf(partition)
}

func (r *Runner) assignedWidth(topic string) int32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.widths[topic]
}

func (r *Runner) tasksOf(set partitions) (ids []taskID) {
	for _, s := range r.stages {
		var numbers []int32
		for _, topic := range r.assignedTopics(s) {
			for _, partition := range set[topic] {
				numbers = append(numbers, r.taskOf(s, partition))
			}
		}
		slices.Sort(numbers)
		for _, number := range slices.Compact(numbers) {
			ids = append(ids, taskID{stage: s, number: number})
		}
	}
	return ids
}

func (r *Runner) ownTaskIDs() []taskID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.workers))
}

// assign ends each rebalance.
func (r *Runner) assign(added partitions, given duties) {
	<-r.joined
	r.placing.Lock()
	defer r.placing.Unlock()
	r.rememberSelf()
	if err := r.confirmTopology(r.stop, r.memberID()); err != nil && r.stop.Err() == nil {
		r.fail(err)
	}
	r.startTasks(added)
	if r.stop.Err() == nil {
		r.keepStandbys(given.Standbys)
	}
	r.scheduleSweep(given.Version > 0) // the leader may be of an earlier build
}

// startTasks starts one that is running again, since it has gained a partition.
func (r *Runner) startTasks(added partitions) {
	ids := r.tasksOf(added)
	r.halt(ids, false)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop.Err() != nil {
		return
	}
	for topic, numbers := range added {
		for _, number := range numbers {
			r.widths[topic] = max(r.widths[topic], number+1)
		}
	}
	for _, id := range ids {
		r.workers[id] = nil
	}
	for _, id := range ids {
		r.workers[id] = r.startWorker(id, max(1, r.Workers/len(r.workers)))
	}
	r.assigned = true
}

// release returns once the tasks have stopped. Unless they are lost to another
// instance already, they commit first.
func (r *Runner) release(taken partitions, lost bool) {
	r.placing.Lock()
	defer r.placing.Unlock()
	r.scheduleSweep(false)
	r.mu.Lock()
	r.assigned = r.assigned && !lost
	r.mu.Unlock()
	ids := r.tasksOf(taken)
	if r.stop.Err() != nil || len(ids) == 0 {
		return
	}
	if lost {
		r.Log.Warn(fmt.Sprintf("group %s has lost touch with this instance, which gives up its tasks and joins again", r.group))
	}
	r.halt(ids, lost)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		delete(r.workers, id)
		r.tally.forget(id)
		r.Log.Info(fmt.Sprintf("%s is given up", id))
	}
}

func (r *Runner) halt(ids []taskID, abruptly bool) {
	var workers []*worker
	r.mu.Lock()
	for _, id := range ids {
		if w := r.workers[id]; w != nil {
			workers = append(workers, w)
		}
	}
	r.mu.Unlock()
	for _, w := range workers {
		w.stop()
		if abruptly {
			w.abandon()
		}
	}
	for _, w := range workers {
		<-w.done
	}
}

// isMember asks the group, so that an instance which has been frozen does not
// fence the rightful owners of what it takes to be its tasks.
func (r *Runner) isMember(ctx context.Context) bool {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = r.group
	request.MemberID, request.Generation = r.member.GroupMetadata()
	response, err := request.RequestWith(ctx, r.member)
	return err == nil && (response.ErrorCode == 0 || response.ErrorCode == kerr.RebalanceInProgress.Code)
}

func (r *Runner) rememberSelf() {
	if id, _ := r.member.GroupMetadata(); id != string(r.Instance.Meta(memberName)) {
		r.Instance.SetMeta(memberName, []byte(id))
		if err := r.Instance.Commit(true); err != nil {
			r.fail(err)
		}
	}
}

// evictFormerSelf spares a restart after a crash the wait for a session timeout.
// The member that last had this state folder is gone, since we hold its lock.
func (r *Runner) evictFormerSelf(ctx context.Context) {
	if id := string(r.Instance.Meta(memberName)); id != "" {
		request := kmsg.NewPtrLeaveGroupRequest()
		request.Group, request.MemberID = r.group, id
		request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: id}}
		_, _ = request.RequestWith(ctx, r.Cluster.Client) // mostly it has left already
	}
}
