package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/garnish/internal/data/event"
)

func answerAt(t *testing.T, table *Table, at event.Time) string {
	t.Helper()
	query := []Query{{Key: []byte("k"), At: at}}
	must(t, table.View().Lookup(0, query, new(event.Arena)))
	if query[0].Row == nil {
		return query[0].Miss.String()
	}
	return string(query[0].Row)
}

func TestWithdrawnVersionsLeaveNoTrace(t *testing.T) {
	table, err := Open(Config{Versioned: true, Indexes: []Index{{}}})
	must(t, err)
	defer table.Close()
	random, key, versions := rand.New(rand.NewPCG(1, 2)), []byte("k"), map[event.Time]string{1: "{}"}
	w := table.Update()
	must(t, w.Put([]Row{{Key: key, JSON: []byte("{}"), Time: 1}}))
	for step := range 5000 {
		at := event.Time(1 + random.IntN(6))
		switch random.IntN(5) {
		case 0, 1:
			versions[at] = fmt.Sprintf(`{"v":%d}`, step)
			must(t, w.Put([]Row{{Key: key, JSON: []byte(versions[at]), Time: at}}))
		case 2, 3:
			delete(versions, at)
			must(t, w.Withdraw(key, at))
		default:
			maps.DeleteFunc(versions, func(from event.Time, _ string) bool { return from > at })
			must(t, w.WithdrawAfter(key, at))
		}
		if random.IntN(4) > 0 {
			continue
		}
		commit(t, w)
		want := "not_yet_valid"
		if len(versions) == 0 {
			want = "deleted"
		}
		for at := range event.Time(8) {
			if row, ok := versions[at]; ok {
				want = row
			}
			if got := answerAt(t, table, at); got != want {
				t.Fatalf("step %d, time %d: got %s, want %s", step, at, got, want)
			}
		}
		if rows := table.Stats().Rows; rows != int64(min(len(versions), 1)) {
			t.Fatalf("step %d: %d rows, with the versions %v", step, rows, slices.Sorted(maps.Keys(versions)))
		}
		w = table.Update()
	}
}

func TestTheClockEndsAVersionOfAKeptTable(t *testing.T) {
	now := event.Time(10)
	config := Config{Versioned: true, Indexes: []Index{{}}, Dir: t.TempDir(), Keep: true, Clock: func() event.Time { return now }}
	table, err := Open(config)
	must(t, err)
	w := table.Update()
	must(t, w.Put([]Row{{Key: []byte("k"), JSON: []byte("{}"), Time: 1, Until: 20}}))
	commit(t, w)
	must(t, table.Close())

	table, err = Open(config)
	must(t, err)
	defer table.Close()
	before := table.View()
	if got := answerAt(t, table, event.MaxTime); got != "{}" || table.Due() != 20 {
		t.Fatalf("got %s, with a change due at %d", got, table.Due())
	}
	now = 20
	_, err = table.Tick()
	must(t, err)
	if got := answerAt(t, table, event.MaxTime); got != "expired" {
		t.Errorf("got %s", got)
	}
	if _, _, known := table.View().Changed(0, before); known {
		t.Error("events that wait would not hear of it")
	}
	for row := range table.InForce() {
		t.Errorf("%s is still in force", row.JSON)
	}
}

func TestALaggingTableForgetsNoDelete(t *testing.T) {
	table, err := Open(Config{Indexes: []Index{{}}})
	must(t, err)
	defer table.Close()
	w := table.Update()
	w.SetLagging(true)
	must(t, w.Put([]Row{{Key: []byte("k"), Origin: NewOrigin(1, 2), Deleted: true}}))
	for i := range 3 * tombstoneLimit(0) {
		must(t, w.Put([]Row{{Key: fmt.Append(nil, i), Deleted: true}}))
	}
	commit(t, w)
	w = table.Update()
	must(t, w.Put([]Row{{Key: []byte("k"), JSON: []byte("{}"), Origin: NewOrigin(0, 1)}}))
	commit(t, w)
	if got := answerAt(t, table, event.MaxTime); got != "deleted" {
		t.Errorf("got %s", got)
	}
}
