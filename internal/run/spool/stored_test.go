package spool

import (
	"log/slog"
	"strings"
	"testing"

	"example.com/garnish/internal/state"
)

func newStore(t *testing.T) *state.Store {
	db, err := state.Open(t.TempDir(), state.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	store, err := db.Task(0)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestANewerFormatIsRefused(t *testing.T) {
	store := newStore(t)
	store.SetMeta(spoolsName, []byte(`{"version":2,"outputs":[]}`))
	if _, err := Open(Config{Store: store}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestForgettingLeavesNoBatch(t *testing.T) {
	store := newStore(t)
	s, err := Open(Config{Output: "db", Store: store, Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if s.Write([]byte("{}\n")) != nil || s.Save() != nil || CheckDelivered(store) == nil {
		t.Fatal("the event does not wait")
	}
	if Forget(store, "db") != nil || CheckDelivered(store) != nil || store.Meta(s.saved.batchName(0)) != nil {
		t.Error("the event is still there")
	}
}
