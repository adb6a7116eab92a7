package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/kafka/assign"
)

// Obstacle implements board.Group.
func (r *Runner) Obstacle(ctx context.Context) error {
	d, err := r.describedSince(ctx, false)
	if err != nil {
		return err
	}
	if d.err != nil {
		return fmt.Errorf("the brokers do not answer: %w", d.err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.assigned {
		return fmt.Errorf("%w group %s", board.ErrJoining, r.group)
	}
	return nil
}

// Overview implements board.Group.
func (r *Runner) Overview(ctx context.Context) *report.Group {
	group := &report.Group{Name: r.group, Members: []report.Member{}, Tasks: []report.GroupTask{}}
	d, err := r.describedSince(ctx, false)
	if err != nil {
		d = &description{err: err}
	}
	var lags map[taskID]int64
	err = d.err
	if err == nil {
		lags, err = r.lags(ctx)
	}
	if err != nil {
		group.Fault = err.Error()
	}
	group.Rebalancing = d.err == nil && !d.stable
	ids := r.allTaskIDs(lags)
	tasks := map[taskID]*report.GroupTask{}
	for _, id := range ids {
		tasks[id] = &report.GroupTask{Name: id.String(), Standbys: []report.Standby{}}
	}
	for _, m := range d.members {
		group.Members = append(group.Members, r.showMember(m, tasks))
	}
	slices.SortFunc(group.Members, func(x, y report.Member) int { return strings.Compare(x.Name, y.Name) })
	var total int64
	for _, id := range ids {
		t := tasks[id]
		if lags != nil {
			t.Lag, group.Lag = new(lags[id]), &total
			total += lags[id]
		}
		if t.Owner == "" {
			group.Unowned++
		}
		if t.MovingTo != "" {
			group.Moving++
		}
		group.Tasks = append(group.Tasks, *t)
	}
	return group
}

// allTaskIDs includes the tasks of partitions that have only just been added.
func (r *Runner) allTaskIDs(lags map[taskID]int64) (ids []taskID) {
	for _, s := range r.stages {
		count := s.Tasks
		if s.Index == 0 {
			count = max(count, r.firstTasks())
		}
		for id := range lags {
			if id.stage == s {
				count = max(count, id.number+1)
			}
		}
		for number := range count {
			ids = append(ids, taskID{stage: s, number: number})
		}
	}
	return ids
}

// showMember also enters the member in the tasks that it has a part in. Of itself, an instance knows better than the group.
func (r *Runner) showMember(m member, tasks map[taskID]*report.GroupTask) report.Member {
	shown := report.Member{Name: cmp.Or(m.card.Name, m.id), Address: m.card.Address, Version: m.card.Topology}
	owned, copies := r.tasksOf(m.assigned), map[taskID]assign.Copy{}
	for _, held := range m.card.Copies {
		if id, found := r.taskWith(held.taskKey); found {
			copies[id] = held.Copy
		}
	}
	if m.id == r.memberID() {
		shown = report.Member{Name: r.name, Address: r.Advertise, Version: r.version, Self: true}
		owned, copies = r.ownTaskIDs(), r.standbys.standings()
	}
	for _, id := range owned {
		if t := tasks[id]; t != nil {
			t.Owner = shown.Name
			shown.Tasks++
		}
	}
	for _, d := range m.duties.Standbys {
		id, _ := r.taskWith(d.taskKey)
		t := tasks[id]
		if t == nil || slices.Contains(owned, id) {
			continue
		}
		held, has := copies[id]
		standby := report.Standby{Member: shown.Name, Warm: held.Warm}
		if has && held.Lag != assign.UnknownLag {
			standby.Lag = &held.Lag
		}
		t.Standbys = append(t.Standbys, standby)
		shown.Standbys++
		if d.Incoming {
			t.MovingTo = shown.Name
		}
	}
	return shown
}

// lags goes by the group's offsets, which are part of each commit, so it needs nothing of a task's owner.
func (r *Runner) lags(ctx context.Context) (map[taskID]int64, error) {
	inputs := *r.topics.Load()
	stageOf := map[string]*stage{}
	topics := inputs.names()
	for _, topic := range topics {
		stageOf[topic] = r.stages[0]
	}
	for _, s := range r.stages[1:] {
		topics = append(topics, s.Topic)
		stageOf[s.Topic] = s
	}
	committed, err := r.committedOffsets(ctx)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	starts, startsErr := r.Cluster.Admin.ListStartOffsets(ctx, topics...)
	ends, endsErr := r.Cluster.Admin.ListEndOffsets(ctx, topics...)
	if err := cmp.Or(errors.Join(startsErr, endsErr), starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("asking where the topics end: %w", err)
	}
	lags := map[taskID]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		s := stageOf[end.Topic]
		start, _ := starts.Lookup(end.Topic, end.Partition)
		next := cmp.Or(offsetIn(committed, end.Topic, end.Partition), inputs.startOf(end.Topic, end.Partition))
		lags[taskID{stage: s, number: r.taskOf(s, end.Partition)}] += max(0, end.Offset-max(next, start.Offset))
	})
	return lags, nil
}

// startOf returns the offset at which the plan has a partition begin.
func (topics inputTopics) startOf(topic string, partition int32) int64 {
	for _, t := range topics {
		if t.Source.Topic == topic && int(partition) < len(t.seek.Positions) {
			return t.seek.Positions[partition].Offset
		}
	}
	return 0
}
