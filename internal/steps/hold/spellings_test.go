package hold

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// countingView counts its lookups.
type countingView struct {
	table.View
	lookups *int
}

func (v countingView) Lookup(index int, queries []table.Query, arena *event.Arena) error {
	*v.lookups += len(queries)
	return v.View.Lookup(index, queries, arena)
}

func (v countingView) Changed(index int, since table.View) (iter.Seq[[]byte], int64, bool) {
	return v.View.Changed(index, since.(countingView).View)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The keys are long, so that their spellings are more than one call may store.
func TestAChangeLooksUpOnlyTheSpellingsOfItsKey(t *testing.T) {
	const keys = 100
	db, err := state.Open("memory", state.Options{FS: vfs.NewMem()})
	check(t, err)
	defer db.Close()
	store, err := db.Task(0)
	check(t, err)
	rows, err := table.Open(table.Config{Indexes: []table.Index{{}}})
	check(t, err)
	defer rows.Close()

	layout, lookups := new(event.Layout), 0
	step := &Hold{
		Key:   keyclock.Key{Fields: []string{"card"}, Paths: []*event.Path{layout.Path("card")}},
		table: &catalog.TableUse{Spec: &config.Table{Key: []string{"card"}}, Normalize: event.Lower}, maxBytes: 1 << 30,
	}
	ctx := &operator.Context{Store: store, Space: store.Space("hold"), Tables: &catalog.Tables{}}
	card := func(i int) string { return fmt.Sprint("CARD", i, strings.Repeat("x", 50_000)) }
	put := func(i int, deleted bool) {
		w := rows.Update()
		check(t, w.Put([]table.Row{{Key: []byte(strings.ToLower(card(i))), JSON: []byte("{}"), Deleted: deleted}}))
		_, err := w.Commit(nil)
		check(t, err)
		ctx.Tables.Views = []table.View{countingView{rows.View(), &lookups}}
	}
	batch := event.NewBatch(layout)
	drain := func(in operator.Instance) (released int) {
		batch.Reset()
		for worked := true; worked; check(t, err) {
			worked, err = in.Advance(batch)
		}
		return batch.Len()
	}
	in, err := step.Open(ctx)
	check(t, err)
	for i := range keys {
		put(i, false)
		e := batch.Add()
		check(t, e.Load(fmt.Appendf(nil, `{"card":%q}`, card(i))))
		in.Process(e)
	}

	// As state may be that an earlier version, or another task, has left.
	spelt := spellings{local: ctx.Space.Local()}
	for i := range keys {
		spelt.save([]byte(strings.ToLower(card(i))), nil)
	}
	spelt.add([]byte("GONE"), []byte("gone"))
	in, err = step.Open(ctx)
	check(t, err)
	drain(in)

	lookups = 0
	for i := range keys {
		put(i, true)
		if released := drain(in); released != 1 {
			t.Fatalf("deleting row %d released %d events", i, released)
		}
	}
	if lookups > 5*keys {
		t.Errorf("%d changes took %d lookups", keys, lookups)
	}
	for piece := range ctx.Space.Local().Pieces(nil) {
		t.Errorf("with nothing held, the step still has %.20q", piece)
	}
}
