package kafka

import (
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/state"
)

func TestLedgerOfBadRowsIsBounded(t *testing.T) {
	db, err := state.Open(t.TempDir(), state.Options{MemoryBytes: 16 << 20, Scratch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	store, err := db.Task(0)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	row := func(topicID, origin string, line int64) rejected {
		return newRejected("rows", intake.Rejection{TopicID: topicID, Place: event.Place{Origin: origin, Line: line}, Raw: []byte("{")})
	}
	expect := func(what string, bad rejected, fresh bool) {
		t.Helper()
		if bad.enter(store) != fresh {
			t.Fatalf("%s: %+v is not taken for fresh: %t", what, bad, fresh)
		}
	}
	const count = maxSums + 100
	for line := range int64(count) {
		expect("a record", row("A", "rows/0", line), true)
		expect("a line", row("", "rows.jsonl", line), true)
	}
	expect("the first record again", row("A", "rows/0", 0), false)
	expect("the last record again", row("A", "rows/0", count-1), false)
	expect("a recent line again", row("", "rows.jsonl", count-maxSums), false)
	expect("another partition", row("A", "rows/1", 0), true)
	expect("the topic made again", row("B", "rows/0", 0), true)

	older := row("A", "rows/2", 7)
	store.SetMeta("rejected "+string(older.sum), []byte{1})
	expect("an older ledger's entry", older, false)
	expect("that entry again", older, false)

	entries, size := 0, 0
	for _, value := range store.Changes() {
		if value != nil {
			entries, size = entries+1, size+len(value)
		}
	}
	if entries > 6 || size > maxSums*sumBytes+100 {
		t.Errorf("the ledger has %d entries and %d bytes", entries, size)
	}
}
