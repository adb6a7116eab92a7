package join

import (
	"context"
	"fmt"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// defaultMaxBytes bounds the events that are delayed where no wait sets a bound.
const defaultMaxBytes = 16 << 30

// waiting is a join in which events wait: all of them until the table's delay
// has passed, and then those that miss until their rows arrive.
type waiting struct {
	*Join
	delay      time.Duration
	onMiss     missMode // holdBack if a miss waits
	wait       time.Duration
	eventClock bool
	maxBytes   int64
	maxPerKey  uint64
	order      *event.Path // nil without keep_order

	layout   *event.Layout
	lateness map[string]time.Duration // by input
	scheme   string                   // all that decides what an event's needs are
}

func newWaiting(j *Join, cfg *config.Join, env *operator.Env) *waiting {
	w := &waiting{Join: j, maxBytes: defaultMaxBytes, layout: env.Layout, lateness: map[string]time.Duration{}}
	for _, input := range env.Pipeline.Inputs {
		w.lateness[input.Name] = config.Lateness(env.Pipeline, &input)
	}
	w.scheme = fmt.Sprintf("%q %q %d %d", cfg.Key, cfg.Each, cfg.AsOf, j.table.Normalize)
	for _, alternate := range cfg.Or {
		w.scheme += fmt.Sprintf(" %q", alternate.Key)
	}
	if cfg.AsOf != config.Latest {
		w.delay = j.table.Spec.Delay
	}
	if wait := cfg.Wait; wait != nil {
		w.onMiss, w.wait, w.eventClock = holdBack, wait.For, wait.Clock == "event"
		w.maxBytes = wait.MaxBytes
		w.maxPerKey = uint64(wait.MaxPerKey)
		if wait.KeepOrder != "" {
			w.order = env.Layout.Path(wait.KeepOrder)
		}
	}
	return w
}

// UsesEventTime implements operator.Stateful.
func (w *waiting) UsesEventTime() bool { return w.eventClock }

// Finish implements operator.Immediate. A miss is settled, as at the end of its wait.
func (w *waiting) Finish(_ context.Context, tables *catalog.Tables, events []*event.Event) error {
	w.join(tables.Views[w.table.Number], events, settleNow)
	return nil
}

// Apply implements operator.Step. It joins all events but those that may have to wait.
func (w *waiting) Apply(tables *catalog.Tables, events []*event.Event) {
	view, current := tables.Views[w.table.Number], tables.CurrentAsOf[w.table.Number]
	free := 0 // events[free:i] need no state unless they miss
	for i, e := range events {
		if w.delay > 0 && e.Time.Add(w.delay) > current || w.order != nil && !event.IsNull(e.Get(w.order)) {
			e.Fate = event.Held
			if free < i {
				w.join(view, events[free:i], w.onMiss)
			}
			free = i + 1
		}
	}
	w.join(view, events[free:], w.onMiss)
}

// Patience implements operator.Patient.
func (w *waiting) Patience() operator.Patience {
	return operator.Patience{Table: w.table.Number, Delay: w.delay, Wait: w.wait, EventClock: w.eventClock}
}

// ApplyNow implements operator.Patient.
func (w *waiting) ApplyNow(tables *catalog.Tables, events []*event.Event, holdMisses bool) {
	onMiss := settleNow
	if holdMisses {
		onMiss = holdBack
	}
	w.join(tables.Views[w.table.Number], events, onMiss)
}
