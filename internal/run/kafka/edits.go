package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/kafka/topology"
	"example.com/garnish/internal/state"
)

// The plan lists the topologies that an instance may still run, or that events in repartition
// topics may have come from. An edit that conflicts with one is refused until it is spent: no
// member runs it, and what it sent has been read. It then leaves the list, and an instance that
// has it finds that out as it joins. Both hold the ledger, so neither can miss the other.

const (
	joinedName = "joined"
	// maxTopologies bounds the list. The oldest go, unless they are started again.
	maxTopologies = 16

	// spentGrace is how much longer than a session an edit waits for a topology to be spent.
	spentGrace = 2 * time.Second
	spentPoll  = 250 * time.Millisecond
)

// planTopology comes before anything is done about an edit.
func (r *Runner) planTopology(ctx context.Context, fresh bool) error {
	p := &r.plan
	if !fresh && p.Topologies == nil {
		unknown := topology.Topology{Unknown: true, Stages: []topology.Stage{{}}}
		for _, id := range slices.Sorted(maps.Keys(p.Stages)) {
			unknown.Stages = append(unknown.Stages, topology.Stage{ID: id})
		}
		p.Topologies = append(p.Topologies, unknown)
	}
	var live []topology.Topology
	for i, earlier := range p.Topologies {
		conflict := topology.Compare(earlier, r.Topology)
		if conflict == nil {
			if earlier.Version() != r.version {
				live = append(live, earlier)
			}
			continue
		}
		if err := r.awaitSpent(ctx, earlier.Version(), conflict); err != nil {
			return err
		}
		if i == len(p.Topologies)-1 { // parked events are taken to be of the last
			if err := r.checkParked(ctx, conflict); err != nil {
				return err
			}
		}
	}
	live = append(live, r.Topology)
	p.Topologies = live[max(0, len(live)-maxTopologies):]
	return nil
}

// awaitSpent outwaits a member that has been killed, and a rebalance, during which members say nothing.
func (r *Runner) awaitSpent(ctx context.Context, version string, conflict *topology.Conflict) error {
	deadline := time.Now().Add(r.Cluster.Config.SessionTimeout + spentGrace)
	isPatient := func() bool { return time.Now().Before(deadline) && wait.For(ctx, spentPoll) }
	var group *description
	for {
		if err := r.ask(ctx, func() error {
			group = r.describe(ctx, r.Cluster.Config.SessionTimeout)
			return journal.AsOutage(journal.Remedy(group.err))
		}); err != nil {
			return err
		}
		if !slices.ContainsFunc(group.members, func(m member) bool { return !group.stable || m.card.Topology == version }) {
			break
		}
		if !isPatient() {
			return r.refuseEdit(ctx, "%s, so it cannot be rolled out while group %s has instances of the pipeline as it was; stop them all first%s",
				conflict.Reason, r.group, drainAdvice(conflict))
		}
	}
	for _, s := range r.stages {
		if !slices.Contains(conflict.Stages, s.id) {
			continue
		}
		read, err := r.awaitRead(ctx, s.Topic, func() bool { return len(group.members) > 0 && isPatient() })
		if err != nil {
			return err
		}
		if !read {
			return r.refuseEdit(ctx, "%s, and events that the pipeline sent before it are still in topic %s; stop all instances%s",
				conflict.Reason, s.Topic, drainAdvice(conflict))
		}
	}
	return nil
}

// checkParked refuses to move a step past parked events, unless they are to be discarded.
func (r *Runner) checkParked(ctx context.Context, conflict *topology.Conflict) error {
	for _, s := range r.stages {
		passed := slices.DeleteFunc(s.statefulIDs(), func(id string) bool {
			return !slices.Contains(conflict.Passed, id) || slices.Contains(r.Orders.Reset, id)
		})
		if len(passed) == 0 || s.Index > 0 && r.plan.Stages[s.id] == 0 {
			continue
		}
		parking, err := r.parkingIn(ctx, changelogTopic(s.prefix))
		if err != nil {
			return err
		}
		for _, id := range passed {
			if slices.Contains(parking, id) {
				return r.refuseEdit(ctx, "%s, and step %s has parked events, which would pass that step twice or not at all; "+
					"run the pipeline as it was until they have left, or discard them with --reset %[2]s", conflict.Reason, id)
			}
		}
	}
	return nil
}

// parkingIn returns the steps that have parked events in any of a stage's tasks.
func (r *Runner) parkingIn(ctx context.Context, changelog string) (ids []string, err error) {
	ends, err := r.awaitEnds(ctx, changelog)
	if err != nil {
		return nil, err
	}
	store, err := r.DB.Task(scratchStore)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	cfg := r.journalOf("", changelog, nil)
	for partition, end := range ends {
		if end == 0 {
			continue
		}
		cfg.Partition = int32(partition)
		var saved checkpoint
		if err := cmp.Or(store.Wipe(), journal.Copy(ctx, cfg, end, store), loadMeta(store, checkpointName, &saved)); err != nil {
			return nil, err
		}
		ids = append(ids, saved.Parking...)
	}
	return ids, store.Wipe()
}

func (r *Runner) awaitEnds(ctx context.Context, topic string) (ends []int64, err error) {
	err = r.ask(ctx, func() (err error) {
		ends, err = r.ends(ctx, topic)
		return err
	})
	return ends, err
}

func drainAdvice(conflict *topology.Conflict) string {
	if conflict.Stages == nil {
		return ""
	}
	return ", and run the pipeline as it was with --until-end"
}

func (r *Runner) refuseEdit(ctx context.Context, format string, args ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return config.Problems{config.Problemf(r.Chain.Env.Pipeline, "steps", format, args...)}
}

// awaitRead reports whether the events that a repartition topic has now have all been committed by their tasks.
func (r *Runner) awaitRead(ctx context.Context, topic string, isPatient func() bool) (read bool, err error) {
	ends, err := r.awaitEnds(ctx, topic)
	if err != nil {
		return false, err
	}
	for {
		err = r.ask(ctx, func() (err error) {
			read, err = r.hasRead(ctx, topic, ends)
			return err
		})
		if read || err != nil || !isPatient() {
			return read, err
		}
	}
}

func (r *Runner) hasRead(ctx context.Context, topic string, ends []int64) (bool, error) {
	committed, err := r.committedOffsets(ctx)
	if err != nil {
		return false, err
	}
	for partition, end := range ends {
		next := offsetIn(committed, topic, int32(partition))
		if next >= end {
			continue
		}
		unread, err := r.hasEvents(ctx, topic, int32(partition), source.Position{Offset: next})
		if unread || err != nil {
			return false, err
		}
	}
	return true, nil
}

// offsetIn returns 0 for a partition that has none.
func offsetIn(committed kadm.OffsetResponses, topic string, partition int32) int64 {
	offset, _ := committed.Lookup(topic, partition)
	return max(offset.At, 0)
}

// confirmTopology comes after each joining of the group, and before any task. An edit that was
// accepted while this instance loaded its tables, or was frozen, did not know of it.
func (r *Runner) confirmTopology(ctx context.Context, memberID string) error {
	if !r.Topology.HandsOver() || memberID == r.confirmedAs {
		return nil
	}
	defer r.ledger.close()
	err := r.ledger.update(ctx, func(store *state.Store) error {
		var latest plan
		if err := loadMeta(store, planName, &latest); err != nil {
			return err
		}
		if !slices.ContainsFunc(latest.Topologies, func(t topology.Topology) bool { return t.Version() == r.version }) {
			return r.refuseEdit(ctx, "group %s has gone over to an edited pipeline since this instance started; start it again with that one", r.group)
		}
		store.SetMeta(joinedName, []byte(memberID)) // only a commit shows that the ledger is still held
		return nil
	})
	if err == nil {
		r.confirmedAs = memberID
	}
	return err
}
