package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/garnish/internal/data/event"
)

func TestFromYieldsTheTimersWhereverTheyAre(t *testing.T) {
	db, err := Open(t.TempDir(), Options{MemoryBytes: 256 << 10, Scratch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	store, err := db.Task(0)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	timers, model := store.Space("s").Timers('i'), map[event.Time]string{}
	for round := range 60 {
		for range 300 {
			at := event.Time(random.IntN(8000))
			if _, there := model[at]; there && random.IntN(2) == 0 {
				timers.Cancel(at, nil, nil)
				delete(model, at)
				continue
			}
			model[at] = fmt.Sprint(round)
			timers.Set(at, nil, nil, []byte(model[at]))
			timers.region.table.Presort(100)
		}
		if err := store.Commit(false); err != nil { // which may start a flush
			t.Fatal(err)
		}
		from := event.Time(random.IntN(8000))
		var got []event.Time
		for timer := range timers.From(Timer{At: from}) {
			got = append(got, timer.At)
			if string(timer.Payload) != model[timer.At] {
				t.Fatalf("round %d: the timer at %d has %q, want %q", round, timer.At, timer.Payload, model[timer.At])
			}
		}
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(at event.Time) bool { return at < from })
		if !slices.Equal(got, want) {
			t.Fatalf("round %d: got %d timers from %d, want %d", round, len(got), from, len(want))
		}
	}
}
