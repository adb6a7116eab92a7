package waitqueue

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

func openStore(tb testing.TB) *state.Store {
	db, err := state.Open("state", state.Options{FS: vfs.NewMem()})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	store, err := db.Task(0)
	if err != nil {
		tb.Fatal(err)
	}
	return store
}

func open(tb testing.TB, store *state.Store) *Queue {
	q, err := Open(store, store.Space("s"), 'q', "scheme")
	if err != nil {
		tb.Fatal(err)
	}
	return q
}

func commit(tb testing.TB, q *Queue) {
	q.Flush()
	if q.store.Commit(false) != nil || q.Err() != nil {
		tb.Fatal(q.Err())
	}
}

func allMet(_ []Need, met []bool) error {
	for i := range met {
		met[i] = true
	}
	return nil
}

type modelItem struct {
	Item
	position Position
	key      []byte
}

// Keys are long in some histories, so that a few thousand items fill several runs.
func TestQueueAgainstModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			rng, store := rand.New(rand.NewPCG(seed, 0)), openStore(t)
			q, padding := open(t, store), strings.Repeat("k", int(seed%2)*700)
			newKey := func() []byte { return fmt.Append(nil, padding, rng.IntN(40)) }
			var model []modelItem
			for round := range 150 {
				before := slices.Clone(model)
				store.Begin()
				for range rng.IntN(1 << rng.IntN(12)) {
					item := modelItem{key: newKey(), Item: Item{Time: event.Time(round*100 + rng.IntN(900)), Data: fmt.Append(nil, rng.Int())}}
					item.position = q.Append(item.Item, []Need{{Way: 1, Key: item.key, At: event.MaxTime}})
					model = append(model, item)
				}
				if share := rng.IntN(400); share <= 100 {
					model = slices.DeleteFunc(model, func(item modelItem) bool {
						gone := rng.IntN(100) < share
						if gone {
							q.Remove(item.position)
						}
						return gone
					})
				}
				switch rng.IntN(6) {
				case 0:
					store.Rollback()
					model = before
				case 1:
					commit(t, q)
				case 2:
					commit(t, q)
					q = open(t, store)
				case 3:
					q.Tidy()
				}
				compare(t, q, model, newKey())
			}
			for _, item := range model {
				q.Remove(item.position)
			}
			commit(t, q)
			if len(store.Spaces()) > 0 || q.Bytes() != 0 {
				t.Errorf("an empty queue has %d bytes and leaves %q", q.Bytes(), store.Spaces())
			}
		})
	}
}

func compare(t *testing.T, q *Queue, model []modelItem, changed []byte) {
	t.Helper()
	var changes Changes
	changes.Add(1, changed)
	q.Recheck(&changes, allMet)
	woken := takeWoken(t, q)
	if !slices.IsSorted(woken) {
		t.Fatalf("items were woken out of order: %v", woken)
	}
	least := event.MaxTime
	for _, want := range model {
		least = min(least, want.Time)
		if !bytes.Equal(want.key, changed) {
			continue
		}
		_, isWoken := slices.BinarySearch(woken, want.position)
		if got := q.Read(want.position); !isWoken || got.Time != want.Time || !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("at %d got %v (woken: %t), want %v", want.position, got, isWoken, want.Item)
		}
	}
	if oldest, ok := q.Oldest(); q.Len() != int64(len(model)) || ok && oldest != model[0].position || q.Watermark() != least {
		t.Fatalf("got %d items from %d and the watermark %d, want %d and %d", q.Len(), oldest, q.Watermark(), len(model), least)
	}
}

func takeWoken(t *testing.T, q *Queue) (woken []Position) {
	t.Helper()
	for {
		p, ok, err := q.NextWoken()
		if err != nil {
			t.Fatal(err)
		}
		if !ok {
			return woken
		}
		q.Lull(p)
		woken = append(woken, p)
	}
}

// manyRuns parks items that wait for the keys 0, 1, 0, 1 and so on.
func manyRuns(t *testing.T) (q *Queue, positions []Position) {
	q = open(t, openStore(t))
	for i := 0; len(q.index.runs) < 5; i++ {
		positions = append(positions, q.Append(Item{}, []Need{{Key: longKey(i % 2)}}))
		q.Tidy()
	}
	return q, positions
}

func longKey(n int) []byte { return fmt.Appendf(nil, "%01000d", n) }

func TestBacklogLeavesBeforeItsEndIsJudged(t *testing.T) {
	q, positions := manyRuns(t)
	q.Wake(positions[len(positions)-1]) // it must still wait for its turn
	judged := 0
	q.Recheck(nil, func(needs []Need, met []bool) error {
		judged += len(needs)
		return allMet(needs, met)
	})
	for i, want := range positions {
		if p, ok, err := q.NextWoken(); p != want || !ok || err != nil {
			t.Fatalf("got %d, %t, %v; want %d", p, ok, err, want)
		}
		if judged > i+len(positions)/4 {
			t.Fatalf("%d of %d items were judged before number %d could leave", judged, len(positions), i)
		}
		q.Remove(want)
		q.Tidy() // drops the runs behind the search
	}
}

func TestUnfinishedRecheckIsNotLost(t *testing.T) {
	q, positions := manyRuns(t)
	var changes Changes
	for key := range 2 {
		changes.Reset()
		changes.Add(0, longKey(key))
		q.Recheck(&changes, allMet)
		if _, _, err := q.NextWoken(); err != nil {
			t.Fatal(err)
		}
	}
	if woken := takeWoken(t, q); !slices.Equal(woken, positions) {
		t.Errorf("%d of %d items were woken", len(woken), len(positions))
	}
}

func TestNudgesAreSiftedRarelyAndStoredExactly(t *testing.T) {
	const count = 1000
	store := openStore(t)
	q := open(t, store)
	var positions []Position
	for range 2 * count {
		positions = append(positions, q.Append(Item{}, nil))
	}
	for _, p := range positions {
		q.Wake(p)
	}
	q.Tidy()
	for _, p := range positions[:count] {
		q.Remove(p)
		q.Tidy()
	}
	if len(q.nudged) != 2*count {
		t.Errorf("the list was gone through as items left, and now has %d", len(q.nudged))
	}
	q.Lull(positions[count])
	commit(t, q)
	if woken := takeWoken(t, open(t, store)); !slices.Equal(woken, positions[count+1:]) {
		t.Errorf("%d items are woken after a restart, want %d", len(woken), count-1)
	}
}

func TestLongLivedItemsPinLittle(t *testing.T) {
	store := openStore(t)
	q := open(t, store)
	var positions []Position
	for i := range 20_000 {
		positions = append(positions, q.Append(Item{Data: make([]byte, 200)}, []Need{{Key: fmt.Appendf(nil, "%0300d", i)}}))
		q.Tidy()
	}
	for i, p := range positions {
		if i%100 != 0 {
			q.Remove(p)
			q.Tidy()
		}
	}
	commit(t, q)
	stored := 0
	for _, value := range q.local.Pieces(nil) {
		stored += len(value)
	}
	if int64(stored) > 10*q.Bytes() {
		t.Errorf("%d bytes are stored for items of %d", stored, q.Bytes())
	}
}

func TestTrickleRewritesNoPage(t *testing.T) {
	store := openStore(t)
	q, written := open(t, store), 0
	for range 500 {
		q.Append(Item{Data: make([]byte, 200)}, nil)
		q.Flush()
		for _, value := range store.Changes() {
			written += len(value)
		}
		commit(t, q)
	}
	if int64(written) > 3*q.Bytes() {
		t.Errorf("%d bytes were written for items of %d", written, q.Bytes())
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	store := openStore(t)
	store.Space("s").Local().Set([]byte{'q', kindHeader}, []byte{version + 1})
	if _, err := Open(store, store.Space("s"), 'q', ""); err == nil || !strings.Contains(err.Error(), "upgrade Garnish") {
		t.Errorf("got %v", err)
	}
}

// FuzzOpen damages one stored piece. The queue may fail, but not panic or hang.
func FuzzOpen(f *testing.F) {
	store := openStore(f)
	q := open(f, store)
	for range 3 {
		q.Append(Item{Data: make([]byte, pageBytes/2)}, []Need{{Key: []byte("key")}})
	}
	commit(f, q)
	var pieces [][]byte
	for piece, value := range q.local.Pieces(nil) {
		f.Add(uint8(len(pieces)), bytes.Clone(value[:min(len(value), 200)]))
		pieces = append(pieces, bytes.Clone(piece))
	}
	f.Fuzz(func(t *testing.T, piece uint8, value []byte) {
		defer store.Rollback()
		q.local.Set(pieces[int(piece)%len(pieces)], value)
		q, err := Open(store, store.Space("s"), 'q', "scheme")
		if err != nil {
			return
		}
		q.Recheck(nil, allMet)
		for p, ok, _ := q.NextWoken(); ok; p, ok, _ = q.NextWoken() {
			q.Lull(p)
		}
		if q.Err() != nil {
			return
		}
		q.Watermark()
		if p, ok := q.Oldest(); ok != (q.Len() > 0) {
			t.Errorf("%d items, and the oldest is %d, %t", q.Len(), p, ok)
		} else if ok {
			q.Read(p)
		}
	})
}
