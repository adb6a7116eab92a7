package sandbox_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/state"
)

var statefulSteps = []string{
	`features: {key: k, ttl: 1h, compute: {s: {fn: sum, of: v, over: 50s}, d: {fn: distinct, of: v, over: 1m}, l: {fn: list, of: v, over: 5s}}}`,
	`features: {key: k, watermark: per_key, reset_when: v == 6, compute: {s: {fn: stddev, of: v}, m: {fn: min, of: v}}}`,
	`window: {key: k, tumble: 20s, allow_late: 30s, early: 1s, compute: {s: {fn: mean, of: v}, d: {fn: distinct, of: v}, l: {fn: list, of: v}}}`,
	`window: {key: k, slide: {size: 30s, every: 5s}, allow_late: 10s, compute: {s: {fn: sum, of: v}, d: {fn: distinct, of: v}, m: {fn: max, of: v}}}`,
	`window: {key: k, session: 2s, watermark: per_key, compute: {s: {fn: first, of: v}, d: {fn: distinct, of: v}}}`,
	`window: {key: k, count: 7, compute: {s: {fn: last, of: v}}}`,
	`dedupe: {key: v, within: 10s}`,
	`hold: {key: k, table: blocked}`,
	`join: {table: blocked, key: v, wait: {for: 1m, keep_order: k, max_per_key: 5}}`,
}

// readings are two keys' events, a little out of order and with gaps.
func readings(from, to int) (records []sandbox.Record) {
	for i := from; i < to; i++ {
		records = append(records, sandbox.Record{JSON: fmt.Appendf(nil, `{"k":"k%d","ts":%d,"v":%d}`, i%5/4, 1_700_000_000+i-i%3*2+i/20*5, i%7)})
	}
	return records
}

// FuzzDamagedState changes one stored value of a step, as an import may. The run
// may then fail or give wrong answers, but it neither panics nor hangs.
func FuzzDamagedState(f *testing.F) {
	for step := range uint8(len(statefulSteps)) {
		f.Add(step, uint8(0), uint16(9), uint8(1), []byte{0xFF})
		f.Add(step, uint8(1), uint16(2), uint8(255), []byte{})
	}
	f.Fuzz(func(t *testing.T, step, entry uint8, at uint16, removed uint8, added []byte) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		p, err := config.ParseDetached(fmt.Appendf(nil, "inputs: {in: {time: ts, lateness: 20s}}\ntables: {blocked: {key: id}}\nsteps: [%s]\noutputs: {out: {}}",
			statefulSteps[int(step)%len(statefulSteps)]), "pipeline.yaml")
		must(err)
		box, err := inspect.Sandbox(p, plan.Options{Log: slog.New(slog.DiscardHandler)}, sandbox.Layout{})
		must(err)
		defer box.Close()
		must(box.Put("blocked", sandbox.Record{JSON: []byte(`{"id":"k1"}`)}))
		must(box.Start())
		must(box.Send("in", readings(0, 90)...))

		space, entries := box.FirstStore().Space(box.Chain.Links[0].ID), []state.Entry(nil)
		for _, kind := range []state.EntryKind{state.KeyedEntry, state.LocalEntry, state.TimerEntry} {
			for e := range space.Entries(kind) {
				e.Key, e.Piece, e.Value = bytes.Clone(e.Key), bytes.Clone(e.Piece), bytes.Clone(e.Value)
				entries = append(entries, e)
			}
		}
		e := entries[int(entry)%len(entries)]
		from := int(at) % (len(e.Value) + 1)
		e.Value = slices.Replace(e.Value, from, min(from+int(removed), len(e.Value)), added...)
		space.Put(e)
		must(box.FirstStore().Commit(true))
		must(box.Crash())

		for _, next := range []func() error{
			box.Run,
			func() error { return box.Send("in", readings(70, 130)...) },
			func() error {
				return box.Put("blocked", sandbox.Tombstone("k1"), sandbox.Record{JSON: []byte(`{"id":3}`)})
			},
			func() error { return box.Advance(50 * time.Millisecond) },
			box.End,
		} {
			if next() != nil {
				return
			}
		}
	})
}
