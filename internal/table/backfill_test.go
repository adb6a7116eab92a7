package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/garnish/internal/data/event"
)

func TestVersionsOutOfOrderAreNotAllWrittenAgain(t *testing.T) {
	const count = 4000
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(count)
	backwards := slices.Sorted(slices.Values(shuffled))
	slices.Reverse(backwards)
	for name, times := range map[string][]int{"at random": shuffled, "backwards": backwards} {
		table := mustOpen(t, Config{Versioned: true})
		var written int64
		for _, at := range times {
			g, before := table.current, table.current.Records
			commit(t, table.Update(), version("k", fmt.Sprintf(`{"v":%d}`, at), event.Time(at)))
			written += g.Records - before
			if table.current != g {
				written += table.current.Records
			}
		}
		if written > 25*count {
			t.Errorf("%s: %d versions took %d records", name, count, written)
		}
		for at := range count {
			expect(t, table, "k", event.Time(at), fmt.Sprintf(`{"v":%d}`, at))
		}
	}
}

func TestLayersAgreeWithAModel(t *testing.T) {
	for seed, budget := range []int64{1 << 30, 1 << 30, 0} {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		config := Config{Versioned: true, Indexes: []Index{{}}, Dir: t.TempDir(), Keep: seed > 0, Budget: NewBudget(budget)}
		table, model, layered := mustOpen(t, config), map[event.Time]Row{}, 0
		for step := range 500 {
			oldView, oldModel := table.View(), maps.Clone(model)
			w := table.Update()
			for range 1 + random.IntN(4) {
				row := version("k", fmt.Sprintf(`{"v":%d}`, step), event.Time(random.IntN(100+step)))
				row.Origin = NewOrigin(random.Int32N(2), int64(step+random.IntN(300)))
				if random.IntN(8) == 0 {
					row.JSON, row.Deleted = nil, true
				}
				if old, found := model[row.Time]; !found || row.Origin.Supersedes(old.Origin) {
					model[row.Time] = row
				}
				must(t, w.Put([]Row{row}))
			}
			if at := event.Time(random.IntN(100 + step)); step > 0 && random.IntN(40) == 0 {
				delete(model, at)
				must(t, w.Withdraw([]byte("k"), at))
			}
			commit(t, w)
			layered += int(table.current.Layered)
			checkHistory(t, oldView, oldModel, random)
			if config.Keep && step%100 == 99 {
				must(t, table.Close())
				table = mustOpen(t, config)
			}
			checkHistory(t, table.View(), model, random)
			if stats := table.Stats(); stats.Versions != int64(len(model)) {
				t.Fatalf("step %d: %d versions are counted, want %d", step, stats.Versions, len(model))
			}
		}
		for v, err := range table.Versions() {
			if want := model[v.Time]; err != nil || string(v.Key) != "k" || string(v.JSON) != string(want.JSON) {
				t.Fatalf("version %d of %s is %s, want %s: %v", v.Time, v.Key, v.JSON, want.JSON, err)
			}
			delete(model, v.Time)
		}
		maps.DeleteFunc(model, func(_ event.Time, row Row) bool { return row.Deleted })
		if len(model) > 0 || layered < 100 {
			t.Errorf("%d versions were not listed, and %d views had layers", len(model), layered)
		}
	}
}

func checkHistory(t *testing.T, view View, model map[event.Time]Row, random *rand.Rand) {
	t.Helper()
	for range 8 {
		query := []Query{{Key: []byte("k"), At: event.Time(random.IntN(620))}}
		must(t, view.Lookup(0, query, new(event.Arena)))
		var want Row
		for at := query[0].At; at >= 0 && want.Key == nil; at-- {
			want = model[at]
		}
		if got := query[0]; string(got.Row) != string(want.JSON) || (got.Miss == Deleted) != want.Deleted {
			t.Fatalf("at %d: got %s %v, want %s", got.At, got.Row, got.Miss, want.JSON)
		}
	}
}
