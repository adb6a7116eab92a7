package table

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/garnish/internal/data/event"
)

var siftedIndexes = []Index{
	{Columns: []string{"n"}},
	{Columns: []string{"n"}, Match: Prefix},
	{Columns: []string{"n", "to"}, Match: Range},
}

func numberRow(key, n int, at event.Time) Row {
	return version(strconv.Itoa(key), fmt.Sprintf(`{"id":%d,"n":%d,"to":%d}`, key, n, n+key%3), at)
}

// Rows stop matching 10 in each of the ways that they can, and one goes on matching.
func TestRowsThatNoLongerMatchAreNotTriedAgain(t *testing.T) {
	const rows, lookups = 2000, 2000
	for name, c := range map[string]struct {
		versioned bool
		leave     func(key int, at event.Time) Row
	}{
		"moved":            {false, func(key int, at event.Time) Row { return numberRow(key, 20, at) }},
		"deleted":          {false, func(key int, at event.Time) Row { return version(strconv.Itoa(key), "", at) }},
		"moved in history": {true, func(key int, at event.Time) Row { return numberRow(key, 20, at) }},
		"ended": {true, func(key int, at event.Time) Row {
			row := numberRow(key, 10, at-1)
			row.Until = at
			return row
		}},
	} {
		table := mustOpen(t, Config{Key: []string{"id"}, Versioned: c.versioned, Indexes: siftedIndexes})
		ballast := make([]Row, 4*rows) // against a compaction
		for i := range ballast {
			ballast[i] = numberRow(rows+1+i, 100+i, 0)
		}
		commit(t, table.Update(), ballast...)
		var changes []Row
		for key := range rows {
			changes = append(changes, numberRow(key, 10, event.Time(key+1)), c.leave(key, event.Time(key+2)))
		}
		commit(t, table.Update(), append(changes, numberRow(rows, 10, rows+1))...)
		for index := range siftedIndexes {
			checkWaste(t, name, table, index, lookups, c.versioned)
		}
	}
}

func checkWaste(t *testing.T, name string, table *Table, index, lookups int, versioned bool) {
	t.Helper()
	before := table.current.sieves.wasted.Load()
	for i := range lookups {
		query, want := []Query{{Key: []byte("10"), At: event.MaxTime}}, lookups
		if versioned {
			query[0].At, want = event.Time(i+1), i
		}
		must(t, table.View().Lookup(index, query, new(event.Arena)))
		if !bytes.Equal(query[0].Row, numberRow(want, 10, 0).JSON) {
			t.Fatalf("%s, index %d: got %s %v, want row %d", name, index, query[0].Row, query[0].Miss, want)
		}
	}
	if wasted := table.current.sieves.wasted.Load() - before; wasted == 0 || wasted > 60*int64(lookups) {
		t.Errorf("%s, index %d: %d lookups wasted %d steps", name, index, lookups, wasted)
	}
}

func TestSievesChangeNoAnswer(t *testing.T) {
	for seed := range uint64(6) {
		random, budget := rand.New(rand.NewPCG(seed, 3)), NewBudget(1<<30)
		table := mustOpen(t, Config{Key: []string{"id"}, Versioned: seed > 1, Indexes: siftedIndexes, Budget: budget})
		sifted := 0
		for step := range 150 {
			old, w := table.View(), table.Update()
			for range 1 + random.IntN(max(3, 300-100*step)) {
				changeAtRandom(t, w, random, event.Time(10+step), seed > 3)
			}
			commit(t, w)
			for range 30 {
				compareWithoutSieves(t, []View{old, table.View()}[min(random.IntN(8), 1)], random, step)
			}
			if table.current.sieves.anyMade.Load() {
				sifted++
			}
		}
		must(t, table.Close())
		if sifted < 50 || budget.used.Load() != 0 {
			t.Errorf("seed %d: %d views had sieves, and %d bytes were not given back", seed, sifted, budget.used.Load())
		}
	}
}

func changeAtRandom(t *testing.T, w *Writer, random *rand.Rand, now event.Time, withdraws bool) {
	key, at := random.IntN(80), now-event.Time(random.IntN(2)*random.IntN(10))
	row := numberRow(key, 10+random.IntN(2), at)
	switch random.IntN(8) {
	case 0, 1, 2, 3:
		row.JSON, row.Deleted = nil, true
	case 4, 5:
		row.Until = at + event.Time(random.IntN(5))
	case 6:
		if withdraws {
			must(t, w.WithdrawAfter(row.Key, at-20))
			return
		}
	}
	must(t, w.Put([]Row{row}))
}

func compareWithoutSieves(t *testing.T, sifted View, random *rand.Rand, step int) {
	t.Helper()
	plain := *sifted.(*view)
	plain.sieves = &sieves{closed: true}
	index := random.IntN(len(siftedIndexes))
	asked := Query{Key: []byte(strconv.Itoa(10 + random.IntN(3))), At: event.Time(random.IntN(step + 20))}
	var answers [2]string
	for i, v := range []View{sifted, &plain} {
		best, all := []Query{asked}, asked
		must(t, v.Lookup(index, best, new(event.Arena)))
		rows, err := v.LookupAll(nil, index, &all, new(event.Arena))
		must(t, err)
		answers[i] = fmt.Sprintf("%s %v, %s %v", best[0].Row, best[0].Miss, slices.Concat(rows...), all.Miss)
	}
	if answers[0] != answers[1] {
		t.Fatalf("step %d, index %d, %s at %d: got %s, want %s", step, index, asked.Key, asked.At, answers[0], answers[1])
	}
}
