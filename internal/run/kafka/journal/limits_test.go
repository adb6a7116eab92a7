package journal

import (
	"bytes"
	"strings"
	"testing"

	"example.com/garnish/internal/state"
)

func TestAKeyTooLongForKafkaIsRefused(t *testing.T) {
	db, err := state.Open(t.TempDir(), state.Options{Scratch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	store, err := db.Task(0)
	if err != nil {
		t.Fatal(err)
	}
	store.Space("step").Set(bytes.Repeat([]byte("k"), maxKeyBytes), nil, []byte("value"))
	if err := (&Journal{store: store}).produceChanges(t.Context()); err == nil || !strings.Contains(err.Error(), "too long to be kept in Kafka") {
		t.Errorf("got %.200v", err)
	}
}
