package explain

import (
	"context"
	"errors"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// Host is a running task, for the time of a visit.
type Host struct {
	*task.Task
	First  int // the place of its first link in the pipeline's chain
	Shards load.Set
}

// visitOwners visits the task of each key once, so that an event sees those of its key before it.
// It goes on after a key that is elsewhere, and then returns the error of the first.
func (w *walk) visitOwners(link int, held []*traveller, use func(Host, []*traveller) error) (elsewhere error) {
	var keys []string
	byKey := map[string][]*traveller{}
	for _, t := range held {
		var key []byte
		if keyed, ok := w.chain.Links[link].Step.(operator.Keyed); ok {
			key, _ = keyed.AppendKey(nil, t.event)
		}
		if byKey[string(key)] == nil {
			keys = append(keys, string(key))
		}
		byKey[string(key)] = append(byKey[string(key)], t)
	}
	for _, key := range keys {
		err := w.Visit(link, []byte(key), func(host Host) error { return use(host, byKey[key]) })
		if err != nil && !errors.Is(err, ErrElsewhere) {
			return err
		}
		w.visited = w.visited || err == nil
		if elsewhere == nil {
			elsewhere = err
		}
	}
	return elsewhere
}

func (w *walk) joinShard(ctx context.Context, link int, host Host, own []*traveller) error {
	w.pin(host.Shards)
	for _, t := range own {
		if w.apply(link, t) {
			if err := w.finish(ctx, link, []*traveller{t}); err != nil {
				return err
			}
		}
		detach(t.emitted)
	}
	return nil
}

func (w *walk) try(link int, host Host, own []*traveller) error {
	if host.Instance(link-host.First) == nil {
		return operator.ErrUnready // its table has only just given the step a need for state
	}
	step := w.chain.Links[link].Step.(operator.Stateful)
	return host.Try(link-host.First, task.Trial{Step: step, Tables: w.tables, Now: w.now, Use: func(process task.Process) {
		for _, t := range own {
			end := t.event.Next()
			t.stored = process(t.event)
			t.emitted = span(t.event, end)
			t.passed = true
			detach(t.emitted)
		}
	}})
}

// detach has events point at nothing that is a task's.
func detach(events []*event.Event) {
	for _, e := range events {
		if e.Fate != event.Active && e.Fate != event.Routed {
			continue
		}
		if err := e.Load(e.AppendJSON(nil)); err != nil {
			e.Fail(err)
		}
	}
}
