package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/realtime"
)

// growthProbe is how often an input is asked which topics and partitions it has.
const growthProbe = 2 * time.Second

// Topics is an input of many partitions, each of which is one of the task's.
type Topics struct {
	kafka.Selection
	// Start is where to begin with no saved position: event.MinTime for the
	// start, event.MaxTime for the end, or the time of the first record to read.
	Start event.Time
	// List returns the topics that there are now.
	List func(context.Context) ([]kafka.Metadata, error)
	// Locate returns the position in each partition that a value of Start stands for.
	Locate func(ctx context.Context, topic string, start event.Time) ([]source.Position, error)
	// Source returns a partition, whose readers are source.Waiters.
	Source func(topic string, partition int32) source.Source
	// ByTimestamp says that an event's time is its record's timestamp.
	ByTimestamp bool
}

// savedTopic has a position for every partition that a run has known, so that
// Start is settled once, and a partition that is added later is read whole.
type savedTopic struct {
	Name       string            `json:"name"`
	Input      string            `json:"input,omitempty"` // if it is empty, the key is that name
	Partitions []source.Position `json:"partitions"`
}

// savedTopics has an entry for each topic of each input. A key is only to be unique.
type savedTopics map[string]savedTopic

func (s savedTopics) inputOf(key string) string { return cmp.Or(s[key].Input, key) }

// keysOf returns the keys of an input's entries, by topic.
func (s savedTopics) keysOf(input string) map[string]string {
	keys := map[string]string{}
	for key, saved := range s {
		if s.inputOf(key) == input {
			keys[saved.Name] = key
		}
	}
	return keys
}

func (s savedTopics) add(input, topic string, positions []source.Position) (key string) {
	for key = input; s[key].Name != ""; {
		key += " " + topic
	}
	s[key] = savedTopic{Name: topic, Input: input, Partitions: positions}
	return key
}

// subscription is an Input that has Topics.
type subscription struct {
	Input
	opened map[string]int // partitions, by topic
	listed atomic.Pointer[[]kafka.Metadata]
}

// Offset is the next record that a run will read from a partition.
type Offset struct {
	Topic     string
	Partition int32
	Next      int64
}

// planReplay acts only if the last run was not given the same time.
func (r *Runner) planReplay() {
	if !r.ReplayFrom.IsZero() && !r.ReplayFrom.Equal(r.saved.Replayed) {
		clear(r.saved.Topics)
	}
	r.saved.Replayed = r.ReplayFrom
}

func (r *Runner) subscribe(ctx context.Context, settings Input) error {
	s := &subscription{Input: settings, opened: map[string]int{}}
	name := settings.Intake.Name
	r.subscriptions = append(r.subscriptions, s)
	err := wait.Retry(ctx, r.Log, "input "+name, func() error {
		_, err := s.list(ctx)
		return err
	})
	if err == nil {
		err = r.locate(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("input %s: %w", name, err)
	}
	if len(*s.listed.Load()) == 0 {
		r.Log.Warn(fmt.Sprintf("input %s: %v", name, kafka.ErrNoMatch))
	}
	return r.openPartitions(ctx, s)
}

// list reports whether there are partitions that the last listing lacked.
func (s *subscription) list(ctx context.Context) (grown bool, err error) {
	topics, err := s.Topics.List(ctx)
	if err != nil {
		return false, err
	}
	had := map[string]int{}
	if before := s.listed.Swap(&topics); before != nil {
		for _, topic := range *before {
			had[topic.Name] = topic.Partitions
		}
	}
	return slices.ContainsFunc(topics, func(topic kafka.Metadata) bool { return topic.Partitions > had[topic.Name] }), nil
}

// locate settles Start for the topics that have no position. But those that have come
// to match a pattern since its first run are new, and are read from their beginning.
func (r *Runner) locate(ctx context.Context, s *subscription) error {
	name, start := s.Intake.Name, s.Topics.Start
	keys := r.saved.Topics.keysOf(name)
	if s.Topics.IsPattern() && len(keys) > 0 {
		return nil
	}
	if !r.ReplayFrom.IsZero() {
		start = event.TimeOf(r.ReplayFrom)
	}
	for _, topic := range *s.listed.Load() {
		if _, known := keys[topic.Name]; known {
			continue
		}
		var positions []source.Position
		if err := wait.Retry(ctx, r.Log, "input "+name, func() (err error) {
			positions, err = s.Topics.Locate(ctx, topic.Name, start)
			return err
		}); err != nil {
			return err
		}
		r.saved.Topics.add(name, topic.Name, positions)
	}
	return nil
}

// awaitInput returns once there is a partition to read, which patterns may not have matched yet.
func (r *Runner) awaitInput(ctx context.Context) error {
	if len(r.inputs) > 0 || len(r.subscriptions) == 0 {
		return nil
	}
	if r.subscriptions[0].Bounded {
		return kafka.ErrNoMatch
	}
	return wait.Retry(ctx, r.Log, "Kafka", func() error {
		for _, s := range r.subscriptions {
			if _, err := s.list(ctx); err != nil {
				return err
			}
			if err := r.openPartitions(ctx, s); err != nil {
				return err
			}
		}
		if len(r.inputs) == 0 {
			return &connector.OutageError{Err: kafka.ErrNoMatch}
		}
		return nil
	})
}

// openPartitions opens those that have been found since the last call.
func (r *Runner) openPartitions(ctx context.Context, s *subscription) error {
	name := s.Intake.Name
	keys := r.saved.Topics.keysOf(name)
	for _, topic := range *s.listed.Load() {
		key, known := keys[topic.Name]
		if !known {
			key = r.saved.Topics.add(name, topic.Name, nil)
		}
		saved := r.saved.Topics[key].Partitions
		for number := s.opened[topic.Name]; number < max(topic.Partitions, len(saved)); number++ {
			in := &input{Input: s.Input, log: r.Log, topicKey: key, partition: int32(number)}
			in.Source = s.Topics.Source(topic.Name, in.partition)
			in.Name = partitionName(name, topic.Name, number)
			if number < len(saved) {
				in.Position = saved[number]
			}
			if err := in.open(ctx); err != nil {
				return err
			}
			in.committed = in.Position
			in.probed = realtime.Now()
			r.inputs = append(r.inputs, in)
			s.opened[topic.Name] = number + 1
		}
	}
	return nil
}

func (r *Runner) savePartition(in *input) {
	saved := r.saved.Topics[in.topicKey]
	if missing := int(in.partition) + 1 - len(saved.Partitions); missing > 0 {
		saved.Partitions = append(saved.Partitions, make([]source.Position, missing)...)
	}
	saved.Partitions[in.partition] = in.committed
	r.saved.Topics[in.topicKey] = saved
}

// offsets leaves out the partitions that have been deleted, which a group would refuse.
func (r *Runner) offsets() (offsets []Offset) {
	for _, s := range r.subscriptions {
		keys := r.saved.Topics.keysOf(s.Intake.Name)
		for _, topic := range *s.listed.Load() {
			for partition, position := range r.saved.Topics[keys[topic.Name]].Partitions {
				if position != (source.Position{}) && partition < topic.Partitions {
					offsets = append(offsets, Offset{topic.Name, int32(partition), position.Offset})
				}
			}
		}
	}
	return offsets
}

// watchTopics looks for new topics and partitions. It leaves faults to the readers to report.
func (r *Runner) watchTopics(ctx context.Context) error {
	ticker := time.NewTicker(growthProbe)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		for _, s := range r.subscriptions {
			if s.Bounded {
				continue
			}
			if grown, _ := s.list(ctx); grown {
				r.grown.Store(true)
			}
		}
	}
}

// grow replaces the task, when no job is in flight, by one that has the new partitions too.
func (r *Runner) grow(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Nothing is left to commit while the partitions are being opened.
	if err := r.commitLocked(); err != nil {
		return err
	}
	r.notePositions(r.driver.Task().Positions())
	r.grown.Store(false)
	for _, s := range r.subscriptions {
		had := maps.Clone(s.opened)
		if err := r.openPartitions(ctx, s); err != nil {
			return err
		}
		for topic, count := range s.opened {
			if had[topic] == 0 {
				r.Log.Info(fmt.Sprintf("input %s has a new topic, %s", s.Intake.Name, topic))
			} else if count > had[topic] {
				r.Log.Info(fmt.Sprintf("topic %s now has %d partitions", topic, count))
			}
		}
	}
	r.earlier = *r.counts.Load()
	if err := r.addListed(ctx); err != nil {
		return err
	}
	return r.openTask()
}
