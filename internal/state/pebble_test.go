package state

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestLastLevelFiltersAreReadOnlyWhileTheyFitTheCache(t *testing.T) {
	disk := vfs.NewMem()
	db := openDB(t, "state", Options{FS: disk})
	store := openTask(t, db, 0)
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, bigValueBytes/2)
	for i := range MinMemoryBytes / len(value) {
		_, _ = random.Read(value) // it never fails
		store.Space("s").Set(fmt.Append(nil, i), nil, value)
		if store.Full() {
			check(t, store.Commit(false))
		}
	}
	check(t, store.Commit(false))
	check(t, db.pebble.Compact(t.Context(), store.prefix, appendLimit(nil, store.prefix), false))
	check(t, store.Commit(true))

	expect := func(when string, want bool) {
		t.Helper()
		before := db.pebble.Metrics().Filter
		for i := range 100 {
			store.Space("s").Get(fmt.Append(nil, "absent", i), nil)
		}
		if got := db.pebble.Metrics().Filter != before; got != want {
			t.Errorf("%s, filters are read: %t", when, got)
		}
		check(t, db.Close())
	}
	expect("after a commit", false)
	for memory, fit := range map[int64]bool{MinMemoryBytes: false, 4 * MinMemoryBytes: true} {
		db = openDB(t, "state", Options{FS: disk, MemoryBytes: memory})
		store = openTask(t, db, 0)
		expect(fmt.Sprintf("opened again with %d MiB", memory>>20), fit)
	}
}
