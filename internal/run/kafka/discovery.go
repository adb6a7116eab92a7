package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
)

// The group hands out the first stage's tasks as partitions of the input topics. That
// will not do where topics come and go, since a task must go on while it has state.
// There the plan has the group hand out the partitions of the stage's changelog. Each
// instance then looks for new topics itself, and adds partitions for a wider one.

// topicProbe is how often it looks.
const topicProbe = 2 * time.Second

// errOutgrown ends a session whose task has gained a partition.
var errOutgrown = fmt.Errorf("an input has a new partition: %w", journal.ErrRejoin)

// inputTopic is one topic of an input, which its Source names.
type inputTopic struct {
	Input
	metadata connect.Metadata
	key      string // of its seek in the plan, and of its positions in checkpoints
	seek     seek
}

func (t inputTopic) width() int32             { return int32(t.metadata.Partitions) }
func (t inputTopic) has(partition int32) bool { return partition < t.width() }

// inputTopics is the topics of all inputs at one time.
type inputTopics []inputTopic

// width returns the most partitions that any has.
func (topics inputTopics) width() (partitions int32) {
	for _, t := range topics {
		partitions = max(partitions, t.width())
	}
	return partitions
}

func (topics inputTopics) names() (names []string) {
	for _, t := range topics {
		names = append(names, t.Source.Topic)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// findTopics returns those that there are now, without their keys and seeks.
func (r *Runner) findTopics(ctx context.Context) (topics inputTopics, err error) {
	for _, in := range r.Inputs {
		var selected []connect.Metadata
		if err := r.ask(ctx, func() (err error) {
			selected, err = r.Cluster.Select(ctx, in.Topics)
			return err
		}); err != nil {
			return nil, fmt.Errorf("input %s: %w", in.Intake.Name, err)
		}
		for _, metadata := range selected {
			t := inputTopic{Input: in, metadata: metadata}
			t.Source = config.OneTopic(in.Source, metadata.Name)
			if !in.Topics.IsSingle() {
				t.Name = watermarkName(in.Intake.Name, metadata.Name)
			}
			topics = append(topics, t)
		}
	}
	return topics, nil
}

// watermarkName tells apart, within a task, the partitions of an input with several topics.
func watermarkName(input, topic string) string { return input + " " + topic }

// findFirstTopics finds what the first stage reads. If patterns match nothing, and it is
// patient, it waits for a topic.
func (r *Runner) findFirstTopics(ctx context.Context, patient bool) error {
	err := r.ask(ctx, func() (err error) {
		r.firstTopics, err = r.findTopics(ctx)
		switch {
		case err != nil || len(r.firstTopics) > 0:
			return err
		case !patient:
			return connect.ErrNoMatch
		}
		r.awaitedTopics = true
		return &connector.OutageError{Err: connect.ErrNoMatch}
	})
	r.stages[0].topics = r.firstTopics.names()
	return err
}

// refreshTopics returns the topics that there are now, and shows them to the tasks.
func (r *Runner) refreshTopics(ctx context.Context) (inputTopics, error) {
	topics, err := r.findTopics(ctx)
	if err != nil {
		return nil, err
	}
	r.seeksMu.Lock()
	defer r.seeksMu.Unlock()
	needed := maps.Clone(r.plan.Seeks)
	needed.assign(topics)
	planned := maps.EqualFunc(needed, r.plan.Seeks, func(a, b seek) bool { return a.Input == b.Input })
	if !planned {
		if err := r.planNewTopics(ctx, topics); err != nil {
			return nil, err
		}
	}
	r.topics.Store(&topics)
	return topics, nil
}

// planNewTopics has all instances agree on the keys of topics that have appeared
// since the start. Those are read from their beginning.
func (r *Runner) planNewTopics(ctx context.Context, topics inputTopics) error {
	var latest plan
	defer r.ledger.close()
	if err := r.ledger.update(ctx, func(store *state.Store) error {
		latest = plan{Seeks: seeks{}}
		if err := loadMeta(store, planName, &latest); err != nil {
			return err
		}
		latest.Seeks.assign(topics)
		for i, t := range topics {
			t.seek.Number = max(t.seek.Number, 1)
			topics[i], latest.Seeks[t.key] = t, t.seek
		}
		return saveMeta(store, planName, latest)
	}); err != nil {
		return err
	}
	for _, t := range topics {
		if _, known := r.plan.Seeks[t.key]; !known {
			r.Log.Info(fmt.Sprintf("input %s has a new topic, %s", t.Intake.Name, t.Source.Topic))
		}
	}
	r.plan.Seeks = latest.Seeks
	return nil
}

// watchTopics looks for new topics and partitions until ctx ends.
func (r *Runner) watchTopics(ctx context.Context) error {
	first := r.stages[0]
	for tasks := first.Tasks; wait.For(ctx, topicProbe); {
		topics, err := r.refreshTopics(ctx)
		if err != nil {
			return err
		}
		needed := r.plan.TaskLimit.tasksFor(topics.width())
		if needed <= tasks {
			continue
		}
		tasks = needed
		if err := r.ask(ctx, func() error {
			_, err := journal.EnsureChangelog(ctx, r.Cluster.Client, r.internalTopic(changelogTopic(first.prefix), tasks))
			return err
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// outgrown reports whether the task has gained a partition that the group does not tell of.
func (r *reader) outgrown() bool {
	s := r.session
	topics := s.topics.Load()
	if topics == r.checked || s.id.stage.Index > 0 || !s.plan.ByChangelog || s.UntilEnd {
		return false
	}
	r.checked = topics
	return slices.ContainsFunc(*topics, func(t inputTopic) bool {
		count := len(s.plan.TaskLimit.partitionsOf(s.id.number, t.width()))
		return count > 0 && !slices.ContainsFunc(r.inputs, func(in *input) bool { return in.key == t.key && len(in.numbers) >= count })
	})
}

// exists reports whether the group would take an offset for a partition.
func (r *Runner) exists(p *partition) bool {
	in := p.input
	return !in.transient || slices.ContainsFunc(*r.topics.Load(), func(t inputTopic) bool { return t.key == in.key && t.has(p.number()) })
}
