package state

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
)

func memoryStore(t *testing.T) *Store {
	return openTask(t, openDB(t, "state", Options{FS: vfs.NewMem()}), 0)
}

func TestStoredFormatIsStable(t *testing.T) {
	store := memoryStore(t)
	space := store.Space("")
	space.Set(nil, []byte("p"), nil)
	space.Local().Set([]byte("p"), nil)
	space.Timers('e').Set(1, []byte("k\x00"), []byte("t"), nil)
	store.SetMeta("m", []byte{})
	check(t, store.Drop("other"))
	var got []string
	for key := range store.Changes() {
		got = append(got, hex.EncodeToString(key))
	}
	want := []string{
		"00000000" + "64" + "d70d8f45",
		"00000000" + "6e" + "411fc4d2",
		"411fc4d2" + "6b" + "0199" + "0001" + "70",
		"411fc4d2" + "6c" + "70",
		"411fc4d2" + "74" + "65" + "8000000000000001" + "6b00ff0001" + "74",
		"00000000" + "6d" + "6d",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPiecesWithinKeepToTheirPrefix(t *testing.T) {
	store := memoryStore(t)
	space, key := store.Space("s"), []byte("k")
	for i, piece := range []string{"a9", "b1", "b2", "b3", "c0", "b4"} {
		space.Set(key, []byte(piece), nil)
		if i == 4 {
			check(t, store.Commit(false))
		}
	}
	var got []string
	for rest := range space.PiecesWithin(key, []byte("b2"), 1) {
		got = append(got, string(rest))
	}
	if want := []string{"2", "3", "4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCollidingNamesAreRefused(t *testing.T) {
	var first, second string
	for seen := map[spaceID]string{}; first == ""; seen[spaceIDOf(second)] = second {
		second = fmt.Sprint("step", len(seen))
		first = seen[spaceIDOf(second)]
	}
	store := memoryStore(t)
	store.Space(first).Set(nil, nil, nil)
	check(t, store.Commit(false))
	store.Close()
	store = openTask(t, store.db, 0)
	store.Space(second)
	checkFails(t, store.Commit(false), "rename")
}

func TestRollbackRunsHooksInReverse(t *testing.T) {
	store := memoryStore(t)
	var order []int
	for i := range 3 {
		if i < 2 {
			store.Begin()
		}
		store.OnRollback(func() { order = append(order, i) })
	}
	store.Space("s").Set(nil, nil, nil)
	store.Rollback()
	store.Rollback()
	if !slices.Equal(order, []int{2, 1}) || store.Dirty() {
		t.Errorf("hooks ran as %v, and Dirty is %v", order, store.Dirty())
	}
}

func TestShortLivedTimerIsNeverWritten(t *testing.T) {
	store := memoryStore(t)
	timers := store.Space("s").Timers(0)
	timers.Set(10, nil, nil, nil)
	check(t, store.Commit(false))
	for _, at := range []event.Time{1, 2, 20} {
		timers.Set(at, nil, nil, nil)
	}
	timers.Pop(1)
	timers.Delete(2, nil, nil)
	timers.Delete(20, nil, nil)
	for key := range store.Changes() {
		t.Errorf("%x would be written", key)
	}
}

func TestTimersAreFoundBeforeAndAfterACommit(t *testing.T) {
	store := memoryStore(t)
	queue := store.Space("s").Timers('q')
	key := []byte("k")
	queue.Set(1, key, nil, []byte("one"))
	queue.Set(3, key, nil, []byte("three"))
	check(t, store.Commit(false))
	queue.Delete(3, key, nil)
	queue.Set(5, key, nil, []byte("five"))
	for at, want := range []string{"", "one", "", "", "", "five", ""} {
		payload, found := queue.Get(event.Time(at), key, nil)
		if string(payload) != want || found != (want != "") {
			t.Errorf("at %d: got %q, %t", at, payload, found)
		}
	}
	if at, _ := queue.NextFrom(2); at != 5 {
		t.Errorf("the first from 2 on is at %d", at)
	}
	if _, found := queue.NextFrom(6); found {
		t.Error("there is one after the last")
	}
}

func TestValueOutlivesLaterReads(t *testing.T) {
	store := memoryStore(t)
	store.db.memoryBytes = 1
	space := store.Space("s")
	for i := range byte(20) {
		space.Set([]byte{i}, nil, []byte{i})
	}
	check(t, store.Commit(false))
	var values [][]byte
	for i := range byte(20) {
		values = append(values, space.Get([]byte{i}, nil))
	}
	for i, value := range values {
		if !bytes.Equal(value, []byte{byte(i)}) {
			t.Errorf("value %d became %v", i, value)
		}
	}
}

func TestEventsDoNotAllocate(t *testing.T) {
	store := memoryStore(t)
	space := store.Space("s")
	timers := space.Timers(0)
	key, value := []byte("key"), make([]byte, 100)
	allocations := testing.AllocsPerRun(100, func() {
		store.Begin()
		space.Get(key, nil)
		space.Set(key, nil, value)
		for range space.Pieces(key, nil) {
			timers.Set(1, key, nil, nil)
		}
		timers.Pop(timers.Next())
	})
	if allocations != 0 {
		t.Errorf("an event allocates %v times", allocations)
	}
}

func TestRestoreRefusesForeignRecords(t *testing.T) {
	for _, key := range []string{"", "abcd", "abcdz", "abcdkxx", "abcdt", "\x00\x00\x00\x00d", "\x00\x00\x00\x00nabcd"} {
		store := memoryStore(t)
		store.Restore([]byte(key), []byte("value"))
		checkFails(t, store.Commit(false), "did not write")
	}
}

func keyed(key, piece []byte) []byte { return append(appendEscaped(nil, key), piece...) }

func FuzzKeys(f *testing.F) {
	f.Add(address{regionID{1, kindKeyed, 0}, keyed([]byte("a\x00"), []byte("p"))}.appendChangelogKey(nil), []byte("a"))
	f.Add(appendTimer([]byte("abcdte"), -1, []byte("\x00"), nil), []byte("\x00\x01"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		if key, piece, ok := cutEscaped(nil, keyed(a, b)); !ok || keyedRowLen(keyed(a, b)) != len(appendEscaped(nil, a)) || !bytes.Equal(key, a) || !bytes.Equal(piece, b) {
			t.Fatalf("%q, %q came back as %q, %q", a, b, key, piece)
		}
		if bytes.Compare(a, b) != bytes.Compare(appendEscaped(nil, a), appendEscaped(nil, b)) {
			t.Fatalf("escaping reorders %q and %q", a, b)
		}
		parsed, ok := parseAddress(a)
		again := parsed.rest
		if ok && parsed.kind == kindKeyed {
			key, piece, _ := cutEscaped(nil, parsed.rest)
			again = keyed(key, piece)
		} else if ok && parsed.kind == kindTimer {
			at, key, tag, _ := cutTimer(nil, parsed.rest)
			again = appendTimer(nil, at, key, tag)
		}
		if !bytes.Equal(again, parsed.rest) || ok && !bytes.Equal(parsed.appendChangelogKey(nil), a) {
			t.Fatalf("%x is written back as %x", parsed.rest, again)
		}
	})
}
