package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/base/wait"
	connect "example.com/garnish/internal/connect/kafka"
)

const finishPoll = 25 * time.Millisecond

// goals says where a stage's tasks stop: by topic, an offset for each partition.
// It is 0 for one that holds nothing.
type goals map[string][]int64

func (g goals) of(topic string, partition int32) int64 {
	if int(partition) >= len(g[topic]) {
		return 0 // it was added later
	}
	return g[topic][partition]
}

// setGoals has a stage stop where its topics end now.
func (r *Runner) setGoals(ctx context.Context, s *stage) error {
	all := goals{}
	for _, name := range s.topics {
		if err := r.ask(ctx, func() error {
			topic, err := r.Cluster.Describe(ctx, name)
			if err != nil {
				return err
			}
			all[name], err = r.Cluster.HighWatermarks(ctx, topic)
			if err != nil {
				return err
			}
			starts, err := r.Cluster.LogStarts(ctx, topic)
			for partition, start := range starts {
				if start >= all[name][partition] {
					all[name][partition] = 0
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	s.goals.Store(&all)
	return nil
}

// awaitEnd returns once each stage in turn has committed all that its topics held
// when the stage before it had done so. The group's offsets tell that of other
// instances' tasks. An end mark could not: it would not say which run it ends.
func (r *Runner) awaitEnd(ctx context.Context) error {
	for _, s := range r.stages {
		if s.Index > 0 {
			if err := r.setGoals(ctx, s); err != nil {
				return err
			}
		}
		for reached := false; !reached; {
			if !wait.For(ctx, finishPoll) {
				return ctx.Err()
			}
			if err := r.ask(ctx, func() (err error) {
				reached, err = r.reached(ctx, s)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) reached(ctx context.Context, s *stage) (bool, error) {
	own, finished := r.ownTasks(s)
	if !finished {
		return false, nil
	}
	var committed kadm.OffsetResponses
	for topic, ends := range *s.goals.Load() {
		for partition, end := range ends {
			if end == 0 || own[r.taskOf(s, int32(partition))] {
				continue
			}
			if committed == nil {
				var err error
				committed, err = r.Cluster.Admin.FetchOffsets(ctx, r.group)
				if err != nil {
					return false, fmt.Errorf("group %s: %w", r.group, connect.Classify(err))
				}
			}
			if offset, _ := committed.Lookup(topic, int32(partition)); offset.At < end {
				return false, nil
			}
		}
	}
	return true, nil
}

// ownTasks returns the numbers of a stage's tasks that run here, and whether all have finished.
func (r *Runner) ownTasks(s *stage) (own map[int32]bool, finished bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	own = map[int32]bool{}
	finished = r.assigned
	for id, w := range r.workers {
		if id.stage == s {
			own[id.number], finished = true, finished && w.finished.Load()
		}
	}
	return own, finished
}
