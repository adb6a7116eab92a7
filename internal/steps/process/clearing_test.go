package process_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/process"
	"example.com/garnish/internal/task/operator"
	"example.com/garnish/step"
)

const crowd = 30_000

// hoarder adds as many entries as an event says, after it has cleared the key if that says so.
var hoarder = step.Define("hoarder", func(s *step.Setup, _ struct{}) error {
	entries := step.NewMap[int, int](s, "entries")
	s.OnEvent(func(c step.Context, e step.Event) error {
		if e.Int("clear") > 0 {
			c.ClearKey()
		}
		for range e.Int("add") {
			entries.Set(c, entries.Len(c), 1)
		}
		count := 0
		for range entries.All(c) {
			count++
		}
		e.Set("count", count)
		return nil
	})
	return nil
})

// hoard is a hoarder with a ttl of an hour, whose one key has a crowd of entries.
type hoard struct {
	*testing.T
	step     *process.Step
	ctx      *operator.Context
	instance operator.Instance
	batch    *event.Batch
	count    *event.Path
}

func newHoard(t *testing.T) *hoard {
	p, err := config.Parse([]byte("inputs: {in: {file: in.jsonl, time: ts}}"), "pipeline.yaml")
	must(t, err)
	env := operator.NewEnv(p, report.NewWarner(slog.New(slog.DiscardHandler)))
	h := &hoard{T: t, count: env.Layout.Path("count")}
	h.step, err = process.Build(hoarder, process.Config{Keeping: config.Keeping{TTL: time.Hour}}, env)
	must(t, err)
	db, err := state.Open("memory", state.Options{FS: vfs.NewMem()})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	store, err := db.Task(0)
	must(t, err)
	h.ctx = &operator.Context{Store: store, Space: store.Space("it"), Now: event.Time(1000 * time.Hour), Inherited: event.NoTime}
	h.batch = event.NewBatch(env.Layout)
	h.commit()
	h.send(event.Insert, 0, fmt.Sprintf(`{"add":%d}`, crowd), crowd)
	must(t, store.Commit(false))
	return h
}

// commit fails if there are many changes, and opens the step again.
func (h *hoard) commit() {
	h.Helper()
	changes := 0
	for range h.ctx.Store.Changes() {
		changes++
	}
	if changes > crowd/3 {
		h.Fatalf("%d changes were made with no chance to commit", changes)
	}
	err := h.ctx.Store.Commit(false)
	must(h.T, err)
	h.instance, err = h.step.Open(h.ctx)
	must(h.T, err)
}

func (h *hoard) send(change event.Change, at time.Duration, text string, wantCount int) {
	h.Helper()
	e := h.batch.Add()
	must(h.T, e.Load([]byte(text)))
	e.Input, e.Time, e.Change = "in", event.Time(at), change
	h.step.Apply(nil, []*event.Event{e})
	e.Fate = event.Active
	h.instance.Process(e)
	if got := string(e.Get(h.count)); got != fmt.Sprint(wantCount) {
		h.Fatalf("%s found %s entries, want %d: %v", text, got, wantCount, e.Err)
	}
}

// drain checks what the key is said to hold, and that nothing more is stored in the end.
func (h *hoard) drain(want string, wantPieces int) {
	h.Helper()
	for worked := true; worked; {
		h.commit()
		var err error
		worked, err = h.instance.Advance(h.batch)
		must(h.T, err)
	}
	pieces := 0
	for range h.ctx.Space.Pieces(nil, nil) {
		pieces++
	}
	if got := string(h.instance.(operator.Describer).Describe(nil)); got != want || pieces != wantPieces {
		h.Errorf("the key holds %.60s in %d pieces, want %s in %d", got, pieces, want, wantPieces)
	}
}

func TestAKeyIsClearedInBatches(t *testing.T) {
	const headAndClock = 2
	t.Run("by the horizon", func(t *testing.T) {
		h := newHoard(t)
		h.ctx.Watermark, h.ctx.Horizon = event.Time(2*time.Hour), event.Time(2*time.Hour)
		h.drain("", 0)
	})
	t.Run("by an event after its ttl", func(t *testing.T) {
		h := newHoard(t)
		h.send(event.Insert, 2*time.Hour, `{"add":1}`, 1)
		h.send(event.Insert, 2*time.Hour, `{"add":1}`, 2)
		h.drain(`{"entries":{"0":1,"1":1}}`, 2+headAndClock)
	})
	t.Run("by its step", func(t *testing.T) {
		h := newHoard(t)
		for _, count := range []int{3, 1} {
			h.send(event.Insert, 0, fmt.Sprintf(`{"clear":1,"add":%d}`, count), count)
		}
		h.drain(`{"entries":{"0":1}}`, 1+headAndClock)
	})
	t.Run("only on trial", func(t *testing.T) {
		h := newHoard(t)
		h.send(event.Provisional, 2*time.Hour, `{"add":1}`, 1)
		h.send(event.Insert, 0, `{}`, crowd)
	})
}
