package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/kafka/topology"
	"example.com/garnish/internal/state"
)

const (
	planName   = "plan"
	ordersName = "orders"
)

// Orders are the options that act once.
type Orders struct {
	Reset      []string  `json:"reset,omitempty"` // steps and inputs; other names do nothing here
	ReplayFrom time.Time `json:"replay_from,omitzero"`
}

// without leaves out what earlier orders had.
func (o Orders) without(earlier Orders) Orders {
	o.Reset = slices.DeleteFunc(slices.Clone(o.Reset), func(name string) bool { return slices.Contains(earlier.Reset, name) })
	if o.ReplayFrom.Equal(earlier.ReplayFrom) {
		o.ReplayFrom = time.Time{}
	}
	return o
}

// plan is what all instances must agree on. Orders are numbered in it, and each
// task carries out those that its checkpoint lacks, wherever it next runs.
type plan struct {
	Version int              `json:"version"`
	Stages  map[string]int32 `json:"stages"` // the number of tasks of each after the first
	// Joined are the stages of sleepers that were added once events had been read.
	Joined []string       `json:"joined,omitempty"`
	Steps  []string       `json:"steps"` // all that may have state
	Seeks  seeks          `json:"seeks"`
	Resets map[string]int `json:"resets"` // by step
	Orders Orders         `json:"orders"` // of the last instance that started
	From   *origin        `json:"from,omitempty"`
	// ByChangelog says that the first stage's tasks are the partitions of its changelog,
	// and not of the inputs. Once set it stays, so that all instances agree.
	ByChangelog bool `json:"by_changelog,omitempty"`
	// TaskLimit is fixed at the first start.
	TaskLimit taskLimit `json:"task_limit,omitempty"`
	// Topologies has the one that was started last at its end. See edits.go.
	Topologies []topology.Topology `json:"topologies,omitempty"`
}

// settlePlan brings the plan into line with the pipeline and the orders. An order
// is new unless this instance, or the last to start, was given it too.
func (r *Runner) settlePlan(ctx context.Context) error {
	var own Orders
	if err := loadMeta(r.Instance, ordersName, &own); err != nil {
		return err
	}
	var retired []string
	if err := r.ledger.update(ctx, func(store *state.Store) (err error) {
		r.plan = plan{Stages: map[string]int32{}, Seeks: seeks{}, Resets: map[string]int{}}
		if err := loadMeta(store, planName, &r.plan); err != nil {
			return err
		}
		if err := r.checkSleepers(); err != nil {
			return err
		}
		fresh := store.Meta(planName) == nil
		if err := r.planTopology(ctx, fresh); err != nil {
			return err
		}
		if err := r.planTaskLimit(ctx, fresh); err != nil {
			return err
		}
		r.plan.Version = formatVersion
		if err := r.planOrigin(fresh); err != nil {
			return err
		}
		retired, err = r.revisePlan(ctx, r.Orders.without(own).without(r.plan.Orders))
		if err != nil {
			return err
		}
		return saveMeta(store, planName, r.plan)
	}); err != nil {
		return err
	}
	for _, topic := range retired {
		if _, err := r.Cluster.Admin.DeleteTopic(ctx, topic); err != nil {
			r.Log.Warn(fmt.Sprintf("topic %s is no longer needed; delete it before its step is put back", topic), "cause", err)
		}
	}
	if err := saveMeta(r.Instance, ordersName, r.Orders); err != nil {
		return err
	}
	return r.Instance.Commit(true)
}

// saveMeta leaves the store clean if it has that value already.
func saveMeta[T any](store *state.Store, name string, value T) error {
	data, err := json.Marshal(value)
	if err == nil && !bytes.Equal(data, store.Meta(name)) {
		store.SetMeta(name, data)
	}
	return err
}

// revisePlan returns the topics of the stages that are gone.
func (r *Runner) revisePlan(ctx context.Context, orders Orders) (retired []string, err error) {
	p := &r.plan
	for _, s := range r.stages {
		p.Steps = append(p.Steps, s.statefulIDs()...)
	}
	p.Steps = append(p.Steps, slices.Collect(maps.Keys(p.Stages))...)
	slices.Sort(p.Steps)
	p.Steps = slices.Compact(p.Steps)
	p.Orders = r.Orders
	if err := r.CheckReset(slices.Clone(p.Steps)); err != nil {
		return nil, err
	}
	for _, id := range orders.Reset {
		if slices.Contains(p.Steps, id) {
			p.Resets[id]++
		}
	}
	for id, tasks := range p.Stages {
		if !slices.ContainsFunc(r.stages, func(s *stage) bool { return s.id == id }) {
			gone := newLaterStage(r.group, id, &exchange.Stage{Tasks: tasks})
			if err := r.checkRetired(ctx, gone, slices.Contains(r.Orders.Reset, id)); err != nil {
				return nil, err
			}
			delete(p.Stages, id)
			retired = append(retired, changelogTopic(gone.prefix), repartitionTopic(gone.prefix))
		}
	}
	if err := r.planJoined(ctx); err != nil {
		return nil, err
	}
	if err := r.planSeeks(ctx, orders); err != nil {
		return nil, err
	}
	for _, s := range r.stages {
		if err := r.ask(ctx, func() error { return r.ensureTopics(ctx, s) }); err != nil {
			return nil, err
		}
	}
	return retired, nil
}

func (r *Runner) ensureTopics(ctx context.Context, s *stage) (err error) {
	if s.Index > 0 {
		asked := int32(r.Cluster.Config.Tasks)
		fixed := r.plan.Stages[s.id]
		topic := r.internalTopic(s.topics[0], cmp.Or(fixed, asked, r.stages[0].Tasks))
		s.Tasks, s.messageBytes, err = journal.EnsureRepartition(ctx, r.Cluster.Client, topic)
		if err != nil {
			return err
		}
		switch {
		case fixed != 0 && s.Tasks != fixed:
			return fmt.Errorf("internal topic %s has %d partitions and its keys were spread over %d; its partitions must not be changed, so start afresh with another kafka.group",
				s.topics[0], s.Tasks, fixed)
		case asked != 0 && s.Tasks != asked:
			return config.Problems{config.Problemf(r.Chain.Env.Pipeline, "kafka.Tasks",
				"%s has had %d tasks since its first start, and that cannot change; set tasks to %[2]d, or start afresh with another group", s.Links[0].Name, s.Tasks)}
		}
		r.plan.Stages[s.id] = s.Tasks
		s.MaxRecordBytes = s.messageBytes - batchFramingBytes
		s.BundleBytes = min(bundleBytes, s.MaxRecordBytes)
	}
	changelog, err := journal.EnsureChangelog(ctx, r.Cluster.Client, r.internalTopic(changelogTopic(s.prefix), s.Tasks))
	if err == nil && s.Index == 0 {
		r.planFirstTasks(changelog.Partitions)
	}
	return err
}

// planFirstTasks keeps the tasks that only a topic which is no longer read had work for.
// They may have parked events, and later stages wait for their watermarks.
func (r *Runner) planFirstTasks(changelogPartitions int32) {
	p, first := &r.plan, r.stages[0]
	tasks := p.TaskLimit.tasksFor(changelogPartitions)
	matches := slices.ContainsFunc(r.Inputs, func(in Input) bool { return in.Topics.IsPattern() })
	narrowed := len(p.Seeks) > len(r.firstTopics) && tasks > first.Tasks
	p.ByChangelog = p.ByChangelog || matches || narrowed
	if p.ByChangelog {
		first.Tasks = tasks
	}
}

// checkRetired refuses to drop a stage whose tasks have state that was not reset,
// or events still to read unless those are to be discarded.
func (r *Runner) checkRetired(ctx context.Context, gone *stage, discard bool) error {
	topic := repartitionTopic(gone.prefix)
	for number := range gone.Tasks {
		spaces, saved, err := r.inspect(ctx, taskID{stage: gone, number: number})
		if err != nil {
			return err
		}
		for _, space := range spaces {
			if r.plan.Resets[space] <= saved.Resets[space] {
				return config.Problems{r.orphans(space)}
			}
		}
		if discard {
			continue
		}
		var unread bool
		if err := r.ask(ctx, func() (err error) {
			unread, err = r.hasEvents(ctx, topic, number, saved.Inputs[topic].Position)
			return err
		}); err != nil {
			return err
		}
		if unread {
			return config.Problems{config.Problemf(r.Chain.Env.Pipeline, "steps",
				"events are on their way to step %s, in topic %s, and this edit would orphan them; run the pipeline as it was with --until-end first, or discard them with --reset %[1]s",
				gone.id, topic)}
		}
	}
	return nil
}

// inspect restores a task that is to be dropped, to see what it holds.
func (r *Runner) inspect(ctx context.Context, id taskID) (spaces []string, saved checkpoint, err error) {
	store, err := r.DB.Task(scratchStore)
	if err != nil {
		return nil, saved, err
	}
	defer store.Close()
	cfg := r.journalOf(id.name(), changelogTopic(id.stage.prefix), nil)
	cfg.Partition = id.number
	if err := store.Wipe(); err != nil {
		return nil, saved, err
	}
	j, err := journal.Open(ctx, cfg, store)
	if err != nil {
		return nil, saved, err
	}
	j.Close()
	spaces = store.Spaces()
	err = loadMeta(store, checkpointName, &saved)
	return spaces, saved, errors.Join(err, driver.CheckDelivered(store), store.Wipe())
}

func (r *Runner) orphans(step string) config.Problem {
	if slices.ContainsFunc(r.stages, func(s *stage) bool { return slices.Contains(s.statefulIDs(), step) }) {
		return config.Problemf(r.Chain.Env.Pipeline, "steps",
			"step %s has state or parked events, and this edit moves it to other tasks, which would orphan them; put the keyed steps before it back as they were, or discard them with --reset %[1]s", step)
	}
	return config.Problemf(r.Chain.Env.Pipeline, "steps",
		"step %s has state or parked events, and this edit would orphan them; put the step back as it was, give the edited step that as its name, or discard them with --reset %[1]s", step)
}
