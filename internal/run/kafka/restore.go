package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// A restore is an order like the others. The first plan records it, with the
// savepoint's positions as its seeks, and each task takes its own share when it
// has been fenced. So instances that start together cannot collide, and a crash
// costs only the shares that were not yet marked as whole.

// restoredName marks a task that has all of its share.
const restoredName = "restored"

// origin is the savepoint that a plan started from, and the tasks that it had then.
type origin struct {
	savepoint.Receipt
	Partitions int32    `json:"partitions"` // the tasks of the first stage
	Stages     []string `json:"stages"`     // the later ones
}

// owes reports whether a task has yet to take its share. o may be nil.
func (o *origin) owes(id taskID, store *state.Store) bool {
	if o == nil || store.Meta(restoredName) != nil {
		return false
	}
	return id.stage.id == "" && id.number < o.Partitions || slices.Contains(o.Stages, id.stage.id)
}

// planOrigin starts a fresh plan where a savepoint, or an import, had come.
func (r *Runner) planOrigin(fresh bool) error {
	progress := r.imported
	if r.From != nil && (r.plan.From == nil || !r.From.Repeats(r.plan.From.Receipt)) {
		if err := r.From.Admit(fresh); err != nil {
			return err
		}
		r.From.Announce()
		r.plan.From, progress = &origin{Receipt: r.From.Receipt(), Partitions: r.stages[0].Tasks}, r.From.File.Progress
		for _, s := range r.stages[1:] {
			r.plan.From.Stages = append(r.plan.From.Stages, s.id)
		}
	}
	if progress == nil || !fresh {
		return nil
	}
	for _, in := range progress.Inputs {
		if in.Topic != "" {
			r.plan.Seeks[r.plan.Seeks.freeKey(in.Name, in.Topic)] = seek{Number: 1, Input: in.Name, Topic: in.Topic, Positions: in.Positions()}
		}
	}
	return nil
}

// takeShare loads the task's share of the plan's savepoint, unless it has it.
func (s *session) takeShare() error {
	from := s.plan.From
	if !from.owes(s.id, s.store) {
		return nil
	}
	if s.From == nil || s.From.File == nil || !s.From.Repeats(from.Receipt) {
		return config.Problems{config.Problemf(s.Chain.Env.Pipeline, "",
			"%s has yet to be restored from the savepoint %s; give every instance --from with that file until all tasks have run", s.id, from.Path)}
	}
	t := s.stoppedTask(s.id, s.store, func() error { return s.journal.Commit(s.alive, nil) })
	maps.DeleteFunc(t.Steps, func(id string, _ operator.Stateful) bool { return s.plan.Resets[id] > 0 })
	if err := cmp.Or(s.From.Admit(true), t.Empty()); err != nil {
		return err
	}
	if len(t.Steps) > 0 {
		if err := t.Load(s.stop, s.From.File.Records); err != nil {
			return fmt.Errorf("%s: %w", s.From.Path, err)
		}
	}
	s.startWatermarks(s.id, s.store, s.From.File.Progress)
	s.store.SetMeta(restoredName, []byte{1})
	return t.Commit()
}

// startWatermarks raises every partition to the saved watermark. Later stages
// have none until they hear from all senders, and meanwhile go by the events'.
func (r *Runner) startWatermarks(id taskID, store *state.Store, progress *savepoint.Progress) {
	if progress == nil {
		return
	}
	if id.stage.Index > 0 {
		task.StoredClock{Watermark: event.NoTime, Freed: progress.Freed.Value(), Inherited: progress.Inherited}.Save(store)
		return
	}
	least := progress.Watermark.Value()
	partitions := map[string]event.Time{}
	for _, in := range r.firstTopics {
		for i, number := range r.plan.TaskLimit.partitionsOf(id.number, max(in.width(), id.number+1)) {
			partitions[partitionName(in.watermarkName(), i, number)] = max(least, savedWatermark(progress, in, number))
		}
	}
	task.StoredClock{Watermark: least, Partitions: partitions, Freed: progress.Freed.Value(), Inherited: progress.Inherited}.Save(store)
}

// savedWatermark returns that of a partition, or NoTime. Of several inputs that read
// the topic, it prefers the one with the same name.
func savedWatermark(progress *savepoint.Progress, in inputTopic, partition int32) event.Time {
	watermark := event.NoTime
	for _, saved := range progress.Inputs {
		if saved.Topic == in.Source.Topic && int(partition) < len(saved.Partitions) {
			watermark = saved.Partitions[partition].Watermark.Value()
			if saved.Name == in.Intake.Name {
				break
			}
		}
	}
	return watermark
}

// stoppedTask shares out state as a run shares out events.
func (r *Runner) stoppedTask(id taskID, store *state.Store, commit func() error) savepoint.Task {
	s := id.stage
	t := savepoint.Task{Store: store, Steps: savepoint.StatefulSteps(s.Links), Layout: r.Chain.Env.Layout, Commit: commit}
	t.Groups = s.GroupsOf(id.number)
	t.OwnsKey = func(key []byte) bool { return s.OwnerOf(key) == id.number }
	t.OwnsEvent = func(e *event.Event) bool {
		if s.Index == 0 {
			return partitionOf(e.Place.Origin)%s.Tasks == id.number
		}
		key, _ := s.Links[0].Step.(operator.Keyed).AppendKey(nil, e)
		return t.OwnsKey(key)
	}
	return t
}

// partitionOf returns the partition that an origin names, or 0 if it is no topic's.
func partitionOf(origin string) int32 {
	number, _ := strconv.ParseUint(strings.TrimSuffix(origin[strings.LastIndexByte(origin, '[')+1:], "]"), 10, 31)
	return int32(number)
}
