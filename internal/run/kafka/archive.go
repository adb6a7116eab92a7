package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// Archive is a pipeline's state as Kafka holds it, seen from outside the group.
// It is good for one call of Read or Edit, and its Config's DB must be empty.
type Archive struct {
	runner *Runner
	copies []taskCopy
}

// taskCopy is one task as of its last commit.
type taskCopy struct {
	taskID
	store *state.Store
	saved checkpoint
}

// OpenArchive contacts nobody.
func OpenArchive(cfg Config) (*Archive, error) {
	r, err := New(cfg)
	return &Archive{runner: r}, err
}

// Read copies all tasks' changelogs, and changes nothing in Kafka. With whole it
// refuses a pipeline that is running or has events between its stages, so that
// the result accounts for every event before its positions.
func (a *Archive) Read(ctx context.Context, whole bool) (*savepoint.Contents, error) {
	if whole {
		if err := a.requireStopped(ctx); err != nil {
			return nil, err
		}
	}
	contents := new(savepoint.Contents)
	r := a.runner
	if found, err := a.readPlan(ctx); err != nil || !found {
		return contents, err
	}
	stages := []*stage{{Stage: new(exchange.Stage), prefix: r.stages[0].prefix}}
	for _, id := range slices.Sorted(maps.Keys(r.plan.Stages)) {
		stages = append(stages, newLaterStage(r.group, id, &exchange.Stage{Index: len(stages)}))
	}
	for _, s := range stages {
		if err := a.copyStage(ctx, s); err != nil {
			return nil, err
		}
	}
	for _, c := range a.copies {
		contents.Stores = append(contents.Stores, c.store)
	}
	var err error
	contents.Progress, err = a.progress()
	if err == nil && whole {
		err = cmp.Or(a.requireStopped(ctx), a.requireDelivered(), a.requireDrained(ctx, stages[1:]))
	}
	return contents, err
}

func (a *Archive) requireStopped(ctx context.Context) error {
	r := a.runner
	groups, err := r.Cluster.Admin.DescribeGroups(ctx, r.group)
	err = cmp.Or(err, groups.Error())
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("group %s: %w", r.group, connect.Classify(err))
	}
	if members := len(groups[r.group].Members); members > 0 {
		return fmt.Errorf("the pipeline is running (members of group %s: %d); stop every instance first, and allow kafka.session_timeout for one that was killed", r.group, members)
	}
	return nil
}

// copyChangelog returns a store of its own.
func (a *Archive) copyChangelog(ctx context.Context, topic string, partition int32, end int64) (*state.Store, error) {
	r := a.runner
	store, err := r.DB.Task(scratchStore + 1 + len(a.copies))
	if err != nil || end == 0 {
		return store, err
	}
	cfg := r.journalOf("", topic, nil)
	cfg.Partition = partition
	return store, journal.Copy(ctx, cfg, end, store)
}

// Stages returns the IDs of the steps that have stages. It leaves the archive good for a call of Read or Edit.
func (a *Archive) Stages(ctx context.Context) ([]string, error) {
	_, err := a.readPlan(ctx)
	return slices.Sorted(maps.Keys(a.runner.plan.Stages)), err
}

func (a *Archive) readPlan(ctx context.Context) (found bool, err error) {
	r := a.runner
	ends, err := r.ends(ctx, r.ledgerTopic())
	if errors.Is(err, connect.ErrNoTopic) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	store, err := a.copyChangelog(ctx, r.ledgerTopic(), 0, ends[0])
	if err != nil {
		return false, err
	}
	defer store.Close()
	found = store.Meta(planName) != nil
	err = loadMeta(store, planName, &r.plan)
	return found, cmp.Or(err, store.Wipe())
}

func (a *Archive) copyStage(ctx context.Context, s *stage) error {
	topic := changelogTopic(s.prefix)
	ends, err := a.runner.ends(ctx, topic)
	if err != nil {
		return err
	}
	for number, end := range ends {
		c := taskCopy{taskID: taskID{stage: s, number: int32(number)}}
		c.store, err = a.copyChangelog(ctx, topic, c.number, end)
		if err != nil {
			return err
		}
		c.saved, err = a.settle(c.taskID, c.store)
		if err != nil {
			return err
		}
		if err := c.store.Commit(false); err != nil {
			return err
		}
		a.copies = append(a.copies, c)
	}
	return nil
}

// settle does to a task's store what the task would as it starts.
func (a *Archive) settle(id taskID, store *state.Store) (checkpoint, error) {
	p := &a.runner.plan
	if p.From.owes(id, store) {
		return checkpoint{}, fmt.Errorf("the restore from %s is not finished; repeat its command until every task has run", p.From.Path)
	}
	return p.loadCheckpoint(store)
}

func (a *Archive) progress() (*savepoint.Progress, error) {
	var (
		first        []taskCopy
		watermarks   []map[string]event.Time
		least, later = event.MaxTime, event.NoTime
		freed        = event.NoTime
	)
	for _, c := range a.copies {
		clock, err := task.LoadClock(c.store)
		if err != nil {
			return nil, err
		}
		freed = max(freed, clock.Freed)
		if c.stage.Index == 0 {
			first = append(first, c)
			watermarks = append(watermarks, clock.Partitions)
			least = min(least, clock.Watermark)
		} else {
			later = max(later, clock.Watermark) // which leaves out the senders that are idle
		}
	}
	progress := &savepoint.Progress{Watermark: savepoint.TimeOf(max(least, later)), Freed: savepoint.TimeOf(freed)}
	seeks, limit := a.runner.plan.Seeks, a.runner.plan.TaskLimit
	for _, key := range slices.Sorted(maps.Keys(seeks)) {
		seek := seeks[key]
		in := savepoint.Input{Name: seek.Input, Topic: seek.Topic}
		for _, c := range first {
			for i, position := range seek.applyTo(c.saved.Inputs[key], c.number, limit).all() {
				if position == (source.Position{}) { // the topic may have fewer partitions than there are tasks
					continue
				}
				number := limit.partitionAt(c.number, i)
				for len(in.Partitions) <= int(number) {
					in.Partitions = append(in.Partitions, savepoint.Partition{})
				}
				lookUp := func(name string) savepoint.Time {
					return savepoint.Lookup(watermarks[c.number], partitionName(name, i, number))
				}
				in.Partitions[number] = savepoint.Partition{Position: position, Watermark: cmp.Or(lookUp(watermarkName(in.Name, in.Topic)), lookUp(in.Name))}
			}
		}
		progress.Inputs = append(progress.Inputs, in)
	}
	return progress, nil
}
