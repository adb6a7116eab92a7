package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// maxRounds bounds a step whose timers set timers for ever.
const maxRounds = 10_000

// process gives a held event to a new instance of its step, with a store of its
// own. If nothing comes out at once, the instance is told that input has ended.
func (t *tracer) process(index int, e, end *event.Event) (emitted []*event.Event, err error) {
	link := &t.Chain.Links[index]
	settings := &t.pipeline.Steps[index]
	db, err := state.Open("memory", state.Options{FS: vfs.NewMem(), Scratch: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	store, err := db.Task(0)
	if err != nil {
		return nil, err
	}
	ctx := &operator.Context{
		Store: store, Space: store.Space(link.ID), Tables: t.Tables,
		Now: t.Now, Watermark: event.NoTime, Horizon: event.NoTime, Freed: event.NoTime, CaughtUp: event.NoTime, Hurry: func(int) {},
		Pausing: true,
	}
	instance, err := link.Step.(operator.Stateful).Open(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := t.drain(ctx, instance); err != nil {
		return nil, err
	}
	store.Begin()
	e.Fate = event.Active
	instance.Process(e)
	due, err := t.drain(ctx, instance)
	emitted = append(slices.DeleteFunc(span(e, end), isDropped), due...)
	if len(emitted) == 0 && err == nil {
		ctx.Watermark = event.MaxTime
		ctx.Final = settings.Hold == nil // no time frees a held event
		emitted, err = t.drain(ctx, instance)
		buffer, buffers := instance.(operator.Buffer)
		t.step.Kept = len(emitted) > 0 || buffers && buffer.Parked() > 0
	}
	switch {
	case settings.Hold != nil:
		t.step.Notes = append(t.step.Notes, fmt.Sprintf("held while table %s has a row for this key", settings.Hold.Table))
	case settings.Call != nil:
	case settings.Sequence != nil && len(emitted) == 0:
		t.step.Notes = append(t.step.Notes, "this event makes no match by itself; in a run it may be part of one with other events of its key")
	case settings.Join == nil:
		t.step.Notes = append(t.step.Notes, "shown as for the first event of its key: no stored state or history is read")
	case t.step.Kept && settings.Join.Wait != nil:
		t.step.Notes = append(t.step.Notes, fmt.Sprintf("a miss waits up to %s for its row", shortly(settings.Join.Wait.For)))
	}
	if len(emitted) == 0 && !t.step.Kept {
		emitted = append(emitted, e)
	}
	return emitted, errors.Join(err, store.Err())
}

// shortly writes 5m0s as 5m, and 2h0m0s as 2h.
func shortly(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

func isDropped(e *event.Event) bool { return e.Fate == event.Dropped }

func (t *tracer) drain(ctx *operator.Context, instance operator.Instance) (emitted []*event.Event, err error) {
	for round, worked := 0, true; worked && err == nil && round < maxRounds; round++ {
		out := event.NewBatch(t.Chain.Env.Layout)
		ctx.Store.Begin()
		worked, err = instance.Advance(out)
		// An instance may reuse what its events point at once it is called again.
		for _, e := range span(out.First(), nil) {
			if e.Fate == event.Held {
				e.Fate = event.Active
				instance.Process(e)
			}
			if e.Fate != event.Failed && e.Fate != event.Dropped {
				err = errors.Join(err, e.Load(e.AppendJSON(nil)))
			}
			emitted = append(emitted, e)
		}
	}
	return emitted, err
}
