package window_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/window"
	"example.com/garnish/internal/task/operator"
)

// A commit follows each event, and most windows have one event, which is the worst case.
// The records include the deletes of windows that the horizon has passed.
func TestWritesPerEventAreBounded(t *testing.T) {
	const events, keys, lateLimit = 5000, 1000, 300 * time.Second
	for settings, maxRecords := range map[string]float64{
		"tumble: 60s":                    4,
		"session: 30s":                   9,  // some keys come back, and then have two sessions
		"slide: {size: 60s, every: 15s}": 16, // it has four results for an event
	} {
		text := "inputs: {in: {file: in.jsonl, time: ts, lateness: 0s}}\nsteps: [window: {key: k, " + settings + ", " + count + "}]"
		p := must(config.Parse([]byte(text), "pipeline.yaml"))
		env := operator.NewEnv(p, report.NewWarner(slog.New(slog.DiscardHandler)))
		step := must(window.New("window", p.Steps[0].Window, env)).(*window.Window)
		db := must(state.Open("state", state.Options{FS: vfs.NewMem()}))
		store := must(db.Task(0))
		ctx := &operator.Context{Store: store, Space: store.Space("window"), Now: event.MaxTime, Inherited: event.NoTime}
		instance := must(step.Open(ctx))
		batch, random := event.NewBatch(env.Layout), rand.New(rand.NewPCG(1, 1))
		var records, deletes float64
		for n := range events {
			batch.Reset()
			e := batch.Add()
			if err := e.Load(fmt.Appendf(nil, `{"k":%d}`, random.IntN(keys))); err != nil {
				t.Fatal(err)
			}
			e.Input, e.Time = "in", event.TimeOf(origin).Add(time.Duration(n)*time.Second)
			step.Apply(env.NewTables(), []*event.Event{e})
			instance.Process(e)
			ctx.Watermark, ctx.Horizon = e.Time, e.Time.Add(-lateLimit)
			for worked := true; worked; {
				worked = must(instance.Advance(batch))
			}
			for _, value := range store.Changes() {
				records++
				if value == nil {
					deletes++
				}
			}
			if err := store.Commit(false); err != nil {
				t.Fatal(err)
			}
		}
		if records/events > maxRecords || deletes < events {
			t.Errorf("%s: each event costs %.2f records, of which %.2f are deletes", settings, records/events, deletes/events)
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
