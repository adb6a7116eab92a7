package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

const maxEnriched = 1000

// unreadyPoll is how often an event tries a step that is catching up with its table.
const unreadyPoll = 10 * time.Millisecond

// keepers are the kinds of step in which an event that is stored, and does not come out, lives on.
var keepers = []string{"window", "pair", "sequence", "hold"}

// A walk takes an event through a running pipeline, one link at a time, with all that come of it. Steps
// without state are those of a twin plan, and run on the asker's goroutine. One with state is tried on
// the task that has the event's key. Where that is on another instance, the walk stops, and goes on there.
type walk struct {
	Enricher
	chain   *task.Chain
	tables  *catalog.Tables
	now     event.Time
	batch   *event.Batch
	events  []*traveller
	results []Result
	visited bool
}

// traveller is an active event, and what the present link has made of it.
type traveller struct {
	event   *event.Event
	passed  bool
	stored  bool           // the step has changed its state for it
	emitted []*event.Event // whatever their fates
}

func (r Enricher) newWalk() *walk {
	chain := r.Twin.Chain
	w := &walk{Enricher: r, chain: chain, tables: chain.Env.NewTables(), now: event.TimeOf(time.Now()), batch: event.NewBatch(chain.Env.Layout)}
	w.pin(r.Tables)
	return w
}

func (w *walk) pin(tables load.Set) {
	tables.Pin(w.tables)
	for i := range w.tables.CurrentAsOf {
		w.tables.CurrentAsOf[i] = w.now
	}
}

func (w *walk) goOn(ctx context.Context, from int) ([]Result, error) {
	for link := from; link < len(w.chain.Links) && len(w.events) > 0; link++ {
		name := w.chain.Links[link].Name
		err := w.passWhenReady(ctx, link)
		w.conclude(link)
		switch {
		case errors.Is(err, ErrElsewhere):
			return nil, &UnfinishedError{Cause: err, Progress: w.progress(link), Visited: w.visited}
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case len(w.events)+len(w.results) > maxEnriched:
			return nil, &QuestionError{fmt.Errorf("%s: more than %d events come of this one, which is too many for an answer", name, maxEnriched)}
		}
		w.rewind()
	}
	for _, t := range w.events {
		w.results = append(w.results, resultOf(w.chain, t.event, w.chain.DefaultOutput, ""))
	}
	return w.results, nil
}

// rewind readies the events for the next link.
func (w *walk) rewind() {
	for _, t := range w.events {
		*t = traveller{event: t.event}
	}
}

// passWhenReady waits for a step that is catching up. It pins the tables again, since the step may be ahead of them.
func (w *walk) passWhenReady(ctx context.Context, link int) error {
	err := w.pass(ctx, link)
	for errors.Is(err, operator.ErrUnready) && wait.For(ctx, unreadyPoll) {
		w.pin(w.Tables)
		err = w.pass(ctx, link)
	}
	return err
}

// pass takes through a link all events that it can here.
func (w *walk) pass(ctx context.Context, link int) error {
	sharded := w.isSharded(link)
	var held []*traveller
	for _, t := range w.events {
		switch {
		case t.passed:
		case !w.selects(link, t.event):
			t.passed = true
		case sharded || w.apply(link, t):
			held = append(held, t)
		}
	}
	switch {
	case held == nil:
		return nil
	case sharded:
		return w.visitOwners(link, held, func(host Host, own []*traveller) error { return w.joinShard(ctx, link, host, own) })
	case w.Twin.Pipeline.Steps[link].Hold != nil:
		for _, t := range held {
			t.event.Fate = event.Dropped
			t.stored = true
			t.passed = true
		}
		return nil
	}
	if _, ok := w.chain.Links[link].Step.(operator.Immediate); ok {
		return w.finish(ctx, link, held)
	}
	return w.visitOwners(link, held, func(host Host, own []*traveller) error { return w.try(link, host, own) })
}

func (w *walk) isSharded(link int) bool {
	join := w.Twin.Pipeline.Steps[link].Join
	return join != nil && w.Tables[w.chain.Env.Table(join.Table).Number] == nil
}

func (w *walk) selects(link int, e *event.Event) bool {
	l := &w.chain.Links[link]
	if e.Branch != l.Branch || config.IsKeeper(&w.Twin.Pipeline.Steps[link]) { // the walk itself does what that would
		return false
	}
	if l.When == nil {
		return true
	}
	applies, err := l.When.Bool(e, w.tables.Lookup)
	if err != nil {
		e.Fail(fmt.Errorf("when: %w", err))
	}
	return applies && err == nil
}

// apply reports whether the step has held the event, which is then Active all the same.
func (w *walk) apply(link int, t *traveller) (held bool) {
	e, end := t.event, t.event.Next()
	w.chain.Links[link].Step.Apply(w.tables, []*event.Event{e})
	if e.Fate == event.Held {
		e.Fate = event.Active
		return true
	}
	t.emitted = span(e, end)
	t.passed = true
	return false
}

func (w *walk) finish(ctx context.Context, link int, held []*traveller) error {
	var events, ends []*event.Event
	for _, t := range held {
		events = append(events, t.event)
		ends = append(ends, t.event.Next())
	}
	err := w.chain.Links[link].Step.(operator.Immediate).Finish(ctx, w.tables, events)
	for i, t := range held {
		t.emitted = span(t.event, ends[i])
		t.passed = true
	}
	return err
}

// conclude replaces each event that is through a link by those that go on.
func (w *walk) conclude(link int) {
	l := &w.chain.Links[link]
	keeps := slices.Contains(keepers, config.Kind(w.Twin.Pipeline.Steps[link]))
	var next []*traveller
	for _, t := range w.events {
		gone := dropped
		if keeps && t.stored {
			gone = kept
		}
		for _, made := range t.emitted {
			made.Branch = l.Branch
		}
		switch {
		case t.emitted != nil:
			next = w.settle(next, t.emitted, l.Name, gone)
		case t.event.Fate != event.Active:
			next = w.settle(next, []*event.Event{t.event}, l.Name, gone)
		default:
			next = append(next, t)
		}
	}
	w.events = next
}

// settle appends to active those of a step's events that go on, and gives the others their results.
func (w *walk) settle(active []*traveller, emitted []*event.Event, step, gone string) []*traveller {
	emitted = slices.DeleteFunc(emitted, func(e *event.Event) bool { return isDropped(e) || e.Change == event.Retraction })
	if len(emitted) == 0 {
		w.results = append(w.results, Result{Fate: gone, Step: step})
	}
	for _, e := range emitted {
		w.chain.Enter(e)
		switch e.Fate {
		case event.Routed:
			w.results = append(w.results, resultOf(w.chain, e, e.Output, step))
		case event.Failed:
			w.results = append(w.results, failureOf(w.chain, e, step))
		default:
			active = append(active, &traveller{event: e, passed: true})
		}
	}
	return active
}
