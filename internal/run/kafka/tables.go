package kafka

import (
	"context"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/load"
)

// reloadPatience is how long a new owner waits for a snapshot as new as the last
// owner's. After that the last good rows serve, as they do in any outage.
const reloadPatience = 10 * time.Second

// withShards returns the instance's tables, with a task's own in their places.
func withShards(global, shards load.Set) load.Set {
	all := slices.Clone(global)
	for i, shard := range shards {
		if shard != nil {
			all[i] = shard
		}
	}
	return all
}

// follow keeps tables current, and returns only when ctx ends or one has failed.
func follow(ctx context.Context, tables load.Set) error {
	if err := tables.Follow(ctx, func() {}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func isLog(t *config.Table) bool { return t.Topic != "" || t.Follow }

// noteSnapshots records how new each table is that is loaded as a whole.
func (r *Runner) noteSnapshots(tables load.Set, seen map[string]event.Time) {
	for i, f := range tables {
		if t := r.Chain.Env.Tables[i].Spec; f != nil && !isLog(t) && t.OnDemand == nil {
			seen[t.Name] = max(seen[t.Name], f.CurrentAsOf())
		}
	}
}

// overtake returns once the tables hold all that a task's last owner can
// have seen. That owner has been fenced, so for a log one more probe is enough.
func (r *Runner) overtake(ctx context.Context, tables load.Set, seen map[string]event.Time) error {
	var logs, snapshots load.Set
	for i, f := range tables {
		switch t := r.Chain.Env.Tables[i].Spec; {
		case f == nil || t.OnDemand != nil:
		case isLog(t):
			logs = append(logs, f)
			f.Hurry()
		case f.CurrentAsOf() < seen[t.Name]:
			snapshots = append(snapshots, f)
			f.Hurry()
		}
	}
	patience, cancel := context.WithTimeout(ctx, reloadPatience)
	defer cancel()
	_ = snapshots.CatchUp(patience) // the feed reports a source that is down
	return logs.CatchUp(ctx)
}
