package state

import "testing"

func TestLocatorNamesItsKeyAndPieceInEachSpace(t *testing.T) {
	store := memoryStore(t)
	key, piece := []byte("k\x00"), []byte("p")
	at := Locator(AppendLocator([]byte("before"), key, piece)[len("before"):])
	expect := func(space, want string) {
		t.Helper()
		sp := store.Space(space)
		for range WarmAhead {
			sp.Warm(at)
		}
		if located, plain := sp.GetAt(at), sp.Get(key, piece); string(located) != want || string(plain) != want {
			t.Errorf("space %s has %q by locator and %q by key, want %q", space, located, plain, want)
		}
	}
	store.Space("a").SetAt(at, []byte("1"))
	expect("a", "1")
	expect("b", "")

	store.Space("b").Set(key, piece, []byte("2"))
	store.Begin()
	store.Space("b").SetAt(at, []byte("3"))
	expect("b", "3")
	store.Rollback()
	expect("b", "2")

	check(t, store.Commit(false))
	store.Close()
	store = openTask(t, store.db, 0)
	expect("a", "1")
	expect("b", "2")
}
