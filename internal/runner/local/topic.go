package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/retry"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/task"
)

const (
	// quietProbe is how often a partition with no traffic is asked where it ends.
	// One with traffic is never asked.
	quietProbe = 500 * time.Millisecond
	// growthProbe is how often a topic is asked how many partitions it has.
	growthProbe = 2 * time.Second
)

// Topic is an input of many partitions, each of which is one of the task's.
type Topic struct {
	Name string
	// Start is where to begin with no saved position: event.MinTime for the
	// start, event.MaxTime for the end, or the time of the first record to read.
	Start event.Time
	// Partitions returns how many there are now.
	Partitions func(context.Context) (int, error)
	// Locate returns the position in each that a value of Start stands for.
	Locate func(ctx context.Context, start event.Time) ([]source.Position, error)
	// Source returns a partition, whose readers are source.Waiters.
	Source func(partition int32) source.Source
	// ByTimestamp says that an event's time is its record's timestamp.
	ByTimestamp bool
}

// savedTopic has a position for every partition that a run has known, so that
// Start is settled once, and a partition that is added later is read whole.
type savedTopic struct {
	Name       string            `json:"name"`
	Partitions []source.Position `json:"partitions"`
}

// topic is an Input that is a Topic.
type topic struct {
	Input
	opened int
	found  atomic.Int64 // partitions, as last heard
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

func (r *Runner) openTopic(ctx context.Context, settings Input) error {
	t, name := &topic{Input: settings}, settings.Intake.Name
	saved := r.saved.Topics[name]
	var count int
	err := retry.Do(ctx, r.Log, "input "+name, func() (err error) {
		count, err = t.Topic.Partitions(ctx)
		return err
	})
	if err == nil && saved.Name != t.Topic.Name {
		saved, err = r.locate(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("input %s: %w", name, err)
	}
	r.saved.Topics[name], r.topics = saved, append(r.topics, t)
	t.found.Store(int64(max(count, len(saved.Partitions))))
	return r.openPartitions(ctx, t)
}

func (r *Runner) locate(ctx context.Context, t *topic) (savedTopic, error) {
	start, saved := t.Topic.Start, savedTopic{Name: t.Topic.Name}
	if !r.ReplayFrom.IsZero() {
		start = event.TimeOf(r.ReplayFrom)
	}
	err := retry.Do(ctx, r.Log, "input "+t.Intake.Name, func() (err error) {
		saved.Partitions, err = t.Topic.Locate(ctx, start)
		return err
	})
	return saved, err
}

// openPartitions opens those that have been found since the last call.
func (r *Runner) openPartitions(ctx context.Context, t *topic) error {
	saved := r.saved.Topics[t.Intake.Name].Partitions
	for ; t.opened < int(t.found.Load()); t.opened++ {
		in := &input{Input: t.Input, log: r.Log, partition: int32(t.opened), heard: time.Now()}
		in.Source, in.Name = t.Topic.Source(in.partition), partitionName(t.Intake.Name, t.Topic.Name, t.opened)
		if t.opened < len(saved) {
			in.Position = saved[t.opened]
		}
		if err := in.open(ctx); err != nil {
			return err
		}
		in.committed, in.probed = in.Position, event.TimeOf(time.Now())
		r.inputs = append(r.inputs, in)
	}
	return nil
}

func (r *Runner) savePartition(in *input) {
	saved := r.saved.Topics[in.Intake.Name]
	if missing := int(in.partition) + 1 - len(saved.Partitions); missing > 0 {
		saved.Partitions = append(saved.Partitions, make([]source.Position, missing)...)
	}
	saved.Partitions[in.partition] = in.committed
	r.saved.Topics[in.Intake.Name] = saved
}

func (r *Runner) offsets() (offsets []Offset) {
	for _, saved := range r.saved.Topics {
		for partition, position := range saved.Partitions {
			if position != (source.Position{}) {
				offsets = append(offsets, Offset{saved.Name, int32(partition), position.Offset})
			}
		}
	}
	return offsets
}

// watchTopics looks for new partitions. It leaves faults to the readers to report.
func (r *Runner) watchTopics(ctx context.Context) error {
	ticker := time.NewTicker(growthProbe)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		for _, t := range r.topics {
			if t.Bounded {
				continue
			}
			if count, err := t.Topic.Partitions(ctx); err == nil && int64(count) > t.found.Load() {
				t.found.Store(int64(count))
			}
		}
	}
}

func (r *Runner) grown() bool {
	for _, t := range r.topics {
		if int(t.found.Load()) > t.opened {
			return true
		}
	}
	return false
}

// grow replaces the task, when no job is in flight, by one that has the new partitions too.
func (r *Runner) grow(running, stop context.Context) error {
	ctx, release := either(running, stop)
	defer release()
	r.mu.Lock()
	defer r.mu.Unlock()
	// Nothing is left to commit while the partitions are being opened.
	if err := r.commitLocked(); err != nil {
		return err
	}
	r.notePositions()
	for _, t := range r.topics {
		had := t.opened
		if err := r.openPartitions(ctx, t); err != nil {
			return err
		}
		if t.opened > had {
			r.Log.Info(fmt.Sprintf("topic %s now has %d partitions", t.Topic.Name, t.opened))
		}
	}
	r.earlier = *r.counts.Load()
	r.arrangeInputs()
	return r.openTask()
}

// expired is a context that has ended, with which a Waiter does not wait.
var expired = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// readPartition is readSource for a partition. Only a probe can show that one
// has caught up: until then its silence may be a slow fetch.
func (in *input) readPartition(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	log := in.reader.(source.Waiter)
	read := func() error { return log.Read(ctx, chunk) }
	if err = in.persist(ctx, read); errors.Is(err, io.EOF) && !in.Bounded {
		switch {
		case log.Wait(expired) == nil:
		case time.Since(in.heard) < quietProbe:
			return false, nil
		default:
			if err := in.persist(ctx, func() error { return log.Probe(ctx) }); err != nil {
				return false, err
			}
		}
		if in.heard, err = time.Now(), in.persist(ctx, read); err == nil {
			in.probed = event.TimeOf(in.heard)
		}
	}
	if errors.Is(err, io.EOF) {
		in.status = task.CaughtUp
		return false, nil
	}
	in.status = task.Reading
	return err == nil, err
}

func (in *input) persist(ctx context.Context, try func() error) error {
	err := try()
	if _, outage := errors.AsType[*source.OutageError](err); outage {
		return retry.Do(ctx, in.log, "input "+in.Intake.Name, try)
	}
	return err
}
