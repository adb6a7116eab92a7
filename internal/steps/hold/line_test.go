package hold

import (
	"encoding/binary"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

func TestALineOfFormat1GetsItsEarliestTime(t *testing.T) {
	db, err := state.Open("memory", state.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	store, err := db.Task(0)
	if err != nil {
		t.Fatal(err)
	}
	space, key := store.Space("hold"), []byte("k")
	e := event.NewBatch(&event.Layout{}).Add()
	if err := e.Load([]byte("{}")); err != nil {
		t.Fatal(err)
	}
	for number, at := range []event.Time{30, event.NoTime, 20} {
		e.Time = at
		space.Set(key, parkedPiece(uint64(number)), e.AppendStored(nil))
	}
	space.Set(key, linePiece, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 8), 3), 99))

	err = upgradeLines(space)
	got, _ := loadLine(space, key)
	if want := (line{0, 3, 99, 20}); err != nil || got != want || space.Timers(earliestQueue).Next() != 20 {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
