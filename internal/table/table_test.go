package table

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, config Config) *Table {
	t.Helper()
	if config.Indexes == nil {
		config.Indexes = []Index{{}}
	}
	table, err := Open(config)
	must(t, err)
	t.Cleanup(func() { must(t, table.Close()) })
	return table
}

// version makes a row, or a delete if json is empty.
func version(key, json string, at event.Time) Row {
	return Row{Key: []byte(key), JSON: []byte(json), Time: at, Deleted: json == ""}
}

func numbered(from, to int) []Row {
	var rows []Row
	for i := from; i < to; i++ {
		rows = append(rows, version(strconv.Itoa(i), fmt.Sprintf(`{"id":%d}`, i), 0))
	}
	return rows
}

func commit(t testing.TB, w *Writer, rows ...Row) Summary {
	t.Helper()
	must(t, w.Put(rows))
	summary, err := w.Commit(nil)
	must(t, err)
	return summary
}

// expect checks the first index's answer, which is a row or a reason.
func expect(t *testing.T, table *Table, key string, at event.Time, want string) {
	t.Helper()
	q := []Query{{Key: []byte(key), At: at}}
	must(t, table.View().Lookup(0, q, new(event.Arena)))
	got := string(q[0].Row)
	if q[0].Miss != Hit {
		got = q[0].Miss.String()
	}
	if got != want {
		t.Errorf("%s at %d: got %.100s, want %.100s", key, at, got, want)
	}
}

var anyShrink = ReplaceOptions{MaxShrink: 1}

func TestF11RetainNeverGivesANewerRow(t *testing.T) {
	const hour = event.Time(time.Hour)
	table := mustOpen(t, Config{Versioned: true, Retain: time.Hour})
	commit(t, table.Update(), version("k", `{"v":1}`, hour), version("k", `{"v":2}`, 2*hour), version("k", `{"v":9}`, 9*hour),
		version("k", `{"v":"never"}`, event.MaxTime), version("k", `{"v":"2200"}`, event.Time(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())))
	expect(t, table, "k", hour+hour/2, "history_expired")
	expect(t, table, "k", 3*hour, `{"v":2}`)
	expect(t, table, "k", 9*hour, `{"v":9}`)
}

func TestF16UnchangedSnapshotAddsNothing(t *testing.T) {
	table := mustOpen(t, Config{Versioned: true})
	early, late := version("k", `{"v":1}`, 10), version("k", `{"v":2}`, 20)
	commit(t, table.Replace(anyShrink), late)
	commit(t, table.Replace(anyShrink), late, early)
	view := table.View()
	if summary := commit(t, table.Replace(anyShrink), early, late); summary.Changed != 0 || table.View() != view || table.Stats().Versions != 2 {
		t.Errorf("the same rows gave %+v, %+v, same view: %t", summary, table.Stats(), table.View() == view)
	}
	expect(t, table, "k", 15, `{"v":1}`)
	expect(t, table, "k", 20, `{"v":2}`)
}

func TestReplace(t *testing.T) {
	table := mustOpen(t, Config{})
	commit(t, table.Replace(anyShrink), numbered(0, 100)...)
	view, w := table.View(), table.Replace(ReplaceOptions{MaxShrink: 0.5})
	must(t, w.Put(numbered(51, 300)))
	var shrink *ShrinkError
	if _, err := w.Commit(nil); !errors.As(err, &shrink) || shrink.Removed != 51 || table.View() != view {
		t.Fatalf("removing 51 of 100 rows gave %v", err)
	}
	got := commit(t, table.Replace(ReplaceOptions{MaxShrink: 0.5}), append(numbered(50, 101), version("60", "{}", 0))...)
	if got.Rows != 51 || got.Changed != 2 || got.Removed != 50 || got.Repeats != 1 || string(got.Repeated) != "60" {
		t.Errorf("summary %+v", got)
	}
	expect(t, table, "0", 0, "deleted")
	var keys []string
	for row := range table.Rows() {
		keys = append(keys, string(row.Key))
	}
	if keys[0] != "50" || keys[10] != "60" || keys[50] != "100" {
		t.Errorf("rows are not in the order first written: %v", keys)
	}
}

func TestChurnStaysBounded(t *testing.T) {
	table := mustOpen(t, Config{})
	const batch, rounds = 10_000, 30
	for round := range rounds {
		rows := numbered(round*batch, (round+1)*batch)
		commit(t, table.Update(), rows...)
		for i := range rows {
			rows[i].Deleted = true
		}
		commit(t, table.Update(), rows...)
	}
	if keys := table.current.Keys; keys > 2*tombstoneLimit(0) {
		t.Errorf("%d deleted keys are remembered", keys)
	}
	expect(t, table, "0", 0, "unknown_key")
	expect(t, table, strconv.Itoa(batch*rounds-60_000), 0, "deleted")
}

func TestLongHistoryInAnyOrder(t *testing.T) {
	const count = 30_000
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(count)
	reversed := slices.Sorted(slices.Values(shuffled))
	slices.Reverse(reversed)
	for _, order := range [][]int{shuffled, reversed} {
		table := mustOpen(t, Config{Versioned: true})
		var rows []Row
		for _, i := range order {
			rows = append(rows, version("k", fmt.Sprintf(`{"v":%d}`, i), event.Time(2*i)))
		}
		commit(t, table.Update(), rows...)
		for i := range count {
			expect(t, table, "k", event.Time(2*i+i%2), fmt.Sprintf(`{"v":%d}`, i))
		}
		expect(t, table, "k", -1, "not_yet_valid")
	}
}

func TestRowsAcrossChunks(t *testing.T) {
	for _, budget := range []int64{1 << 30, 20 << 20} {
		dir := filepath.Join(t.TempDir(), "a", "b")
		table := mustOpen(t, Config{Budget: NewBudget(budget), Dir: dir})
		var rows []Row
		for i, size := range []int{10, chunkBytes - 100, 200, 2*chunkBytes + 1, 5, chunkBytes, 70_000} {
			rows = append(rows, version(strconv.Itoa(i), `{"a":"`+strings.Repeat("x", size)+`"}`, 0))
		}
		commit(t, table.Update(), rows...)
		for _, row := range rows {
			expect(t, table, string(row.Key), 0, string(row.JSON))
		}
		if got := table.Stats().OnDisk; got != (budget < 1<<30) {
			t.Errorf("budget %d: on disk: %t", budget, got)
		}
		if must(t, table.Close()); !isMissing(filepath.Dir(dir)) {
			t.Error("the scratch folder is left")
		}
	}
}

func TestMatches(t *testing.T) {
	cidr, ranges := Index{Columns: []string{"a"}, Match: CIDR}, Index{Columns: []string{"a", "b"}, Match: Range}
	for name, c := range map[string]struct {
		index   Index
		rows    []string
		queries map[string]int // the row that wins, or -1
	}{
		"networks": {
			cidr,
			[]string{`{"a":"10.9.9.9/8"}`, `{"a":"::ffff:10.1.0.0/112"}`, `{"a":"10.1.1.1"}`, `{"a":"::/0"}`, `{"a":null}`},
			map[string]int{"10.0.0.1": 0, "10.1.0.1": 1, "::ffff:10.1.1.1": 2, "fe80::1%eth0": 3, "11.0.0.0": -1, "x": -1, "": -1},
		},
		"long numbers": {
			ranges,
			[]string{`{"a":90071992547409930001,"b":90071992547409930009}`, `{"a":90071992547409930007,"b":90071992547409930010}`},
			map[string]int{"90071992547409930000": -1, "90071992547409930001": 0, "90071992547409930008": 1, "90071992547409930011": -1},
		},
		"open ends": {
			ranges,
			[]string{`{"a":null,"b":-0.5}`, `{"a":0}`, `{"a":1e2,"b":null}`, `{"a":0.1,"b":0.4}`, `{"a":0.2,"b":0.5}`},
			map[string]int{"-1": 0, "-0.25": -1, "0": 1, "100": 2, "0.3": 3, "0.50": 4, "text": -1},
		},
		"addresses and text": {
			ranges,
			[]string{`{"a":"9.0.0.0","b":"10.0.0.9"}`, `{"a":"00100","b":19999}`, `{"a":"a","b":"m"}`, `{}`},
			map[string]int{"10.0.0.1": 0, "05000": 1, "15000": 1, "b": 2, "z": 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := mustOpen(t, Config{Key: []string{"id"}, Indexes: []Index{c.index}})
			for i, row := range c.rows {
				commit(t, table.Update(), version(strconv.Itoa(i), row, 0))
			}
			for query, winner := range c.queries {
				expect(t, table, query, 0, append([]string{"unknown_key"}, c.rows...)[winner+1])
			}
		})
	}
}

func TestReasonsThroughAColumn(t *testing.T) {
	config := Config{Key: []string{"id"}, Indexes: []Index{{Columns: []string{"a"}}}}
	plain := mustOpen(t, config)
	commit(t, plain.Update(), version("1", `{"a":"x"}`, 0), version("1", "", 0), version("2", `{"a":"y"}`, 0))
	commit(t, plain.Replace(anyShrink))
	expect(t, plain, "x", 0, "deleted")
	expect(t, plain, "y", 0, "deleted")

	config.Versioned = true
	versioned := mustOpen(t, config)
	commit(t, versioned.Update(), version("1", "", 30), version("1", `{"a":"x"}`, 10), version("1", `{"a":"y"}`, 20))
	expect(t, versioned, "x", 5, "not_yet_valid")
	expect(t, versioned, "x", 20, "unknown_key")
	expect(t, versioned, "y", 30, "deleted")
}

func TestRowsThatAnIndexRefuses(t *testing.T) {
	table := mustOpen(t, Config{Indexes: []Index{{}, {Columns: []string{"n"}, Match: CIDR}, {Columns: []string{"a", "b"}, Match: Range}}})
	for _, bad := range []string{`{"n":"10.0.0.0/33"}`, `{"n":7}`, `{"a":10,"b":9}`, `{"a":[1]}`} {
		w := table.Update()
		var refused *RowError
		if err := w.Put([]Row{version("good", "{}", 0), version("bad", bad, 0)}); !errors.As(err, &refused) || refused.Index != 1 {
			t.Errorf("Put of %s gave %v", bad, err)
		}
		if table.Check(version("bad", bad, 0)) == nil {
			t.Errorf("Check passes %s", bad)
		}
		commit(t, w)
		expect(t, table, "good", 0, "{}")
		expect(t, table, "bad", 0, "unknown_key")
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(notAFolder, nil, 0o600))
	for want, config := range map[string]Config{
		"moving rows to disk": {Dir: notAFolder},
		"--memory-limit":      {Dir: t.TempDir(), Indexes: []Index{{}, {Columns: []string{"id", "id"}, Match: Range}}},
	} {
		config.Budget = NewBudget(64 << 10)
		table := mustOpen(t, config)
		commit(t, table.Update(), numbered(0, 10)...)
		w := table.Update()
		putErr := w.Put(numbered(10, 10_000))
		if _, err := w.Commit(nil); putErr == nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and then %v, want %q", putErr, err, want)
		}
		expect(t, table, "10", 0, "unknown_key")
		must(t, os.RemoveAll(config.Dir))
		commit(t, table.Update(), numbered(20, 21)...)
		expect(t, table, "9", 0, `{"id":9}`)
		expect(t, table, "10", 0, "unknown_key")
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	table := mustOpen(t, Config{Key: []string{"id"}, Indexes: modelIndexes, Versioned: true})
	random := rand.New(rand.NewPCG(1, 1))
	for key := range modelKeys {
		commit(t, table.Update(), version(strconv.Itoa(key), randomRow(random, key, 0).json, 0))
	}
	var arena event.Arena
	for index := range modelIndexes {
		q := []Query{{Key: []byte(randomQuery(random, index)), At: event.MaxTime}}
		if allocations := testing.AllocsPerRun(20, func() {
			arena.Reset()
			must(t, table.View().Lookup(index, q, &arena))
		}); allocations > 0 {
			t.Errorf("a lookup through index %d allocates %v times", index, allocations)
		}
	}
}
