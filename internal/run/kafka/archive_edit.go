package kafka

import (
	"context"

	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/savepoint"
)

// Edit hands each task of a stopped pipeline to change, and commits the result to
// its changelog. A pipeline that has never run gets its topics, and starts from
// progress unless that is nil. It reports whether the pipeline was such a one.
func (a *Archive) Edit(ctx context.Context, progress *savepoint.Progress, change func(savepoint.Task) error) (fresh bool, err error) {
	r := a.runner
	if err := a.requireStopped(ctx); err != nil {
		return false, err
	}
	found, err := a.readPlan(ctx)
	if err != nil {
		return false, err
	}
	if found {
		progress = nil
	}
	if err := r.findFirstTopics(ctx, false); err != nil {
		return false, err
	}
	// With the last run's orders, none of them is new now, or at the next start.
	r.Orders, r.imported = r.plan.Orders, progress
	r.CheckReset = func([]string) error { return nil }
	defer r.ledger.close()
	if err := r.settlePlan(ctx); err != nil {
		return false, err
	}
	for _, s := range r.stages {
		for number := range s.Tasks {
			if err := a.editTask(ctx, taskID{stage: s, number: number}, change); err != nil {
				return false, err
			}
		}
	}
	return !found, nil
}

func (a *Archive) editTask(ctx context.Context, id taskID, change func(savepoint.Task) error) error {
	r := a.runner
	store, err := r.DB.Task(id.store())
	if err != nil {
		return err
	}
	defer store.Close()
	cfg := r.journalOf(id.name(), changelogTopic(id.stage.prefix), nil)
	cfg.Partition = id.number
	j, err := journal.Open(ctx, cfg, store)
	if err != nil {
		return err
	}
	defer j.Close()
	saved, err := a.settle(id, store)
	if err == nil {
		err = saveMeta(store, checkpointName, saved)
	}
	if err != nil {
		return err
	}
	r.startWatermarks(id, store, r.imported)
	t := r.stoppedTask(id, store, func() error { return j.Commit(ctx, nil) })
	if err := t.Commit(); err != nil {
		return err
	}
	if err := change(t); err != nil {
		return err
	}
	return t.Commit()
}
