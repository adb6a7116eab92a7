package load

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestATableWithoutATurnGetsOneWorker(t *testing.T) {
	turns := NewTurns(1)
	first, second := turns.try(8), turns.try(8)
	second.end()
	if first.workers != 8 || second.workers != 1 || turns.try(8).workers != 1 {
		t.Fatalf("the first table has %d workers, and the second %d", first.workers, second.workers)
	}
	first.end()
	first.end()
	if turns.try(8).workers != 8 || turns.try(8).workers != 1 {
		t.Fatal("ending a turn twice did not free just one")
	}
}

func TestAStalledSourceGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, began := NewTurns(1), time.Now()
		stalled := turns.try(1)
		_ = stalled.read(func() error { return nil })
		time.Sleep(time.Minute) // busy with its rows
		resume := make(chan error)
		go func() { _ = stalled.read(func() error { return <-resume }) }()
		_, err := turns.await(t.Context(), 1)
		if waited := time.Since(began); err != nil || waited != time.Minute+stallPatience {
			t.Errorf("the next table got its turn after %v: %v", waited, err)
		}
		close(resume)
	})
}
