package event

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzStored(f *testing.F) {
	layout := new(Layout)
	added := layout.Path("b")
	batch := NewBatch(layout)
	e := batch.Add()
	e.Time, e.Input, e.Place, e.Hidden = -5, "in", Place{Origin: "in.jsonl", Line: 7}, []byte(`{"_op":"c"}`)
	if e.Load([]byte(`{"a":1.50}`)) != nil || e.Set(added, Null) != nil {
		f.Fatal("the event does not load")
	}
	stored, twin := e.AppendStored(nil), batch.Add()
	if err := new(Restorer).Restore(twin, stored); err != nil || string(twin.JSON()) != `{"a":1.50,"b":null}` ||
		twin.Time != e.Time || twin.Input != e.Input || twin.Place != e.Place || !bytes.Equal(twin.Hidden, e.Hidden) {
		f.Fatalf("got %+v, %v", twin, err)
	}
	if err := new(Restorer).Restore(twin, []byte{storedVersion + 1}); err == nil || !strings.Contains(err.Error(), "newer build") {
		f.Fatalf("got %v for a newer format", err)
	}
	f.Add(stored)
	e.Message = &Message{Key: []byte("k"), KeyJSON: []byte("1"), Headers: []Header{{"a", []byte("b")}}}
	f.Add(e.AppendStored(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var restorer Restorer
		batch.Reset()
		first, second := batch.Add(), batch.Add()
		if restorer.Restore(first, stored) != nil {
			return
		}
		again := first.AppendStored(nil)
		if err := restorer.Restore(second, again); err != nil || !bytes.Equal(second.AppendStored(nil), again) {
			t.Errorf("%q does not survive being stored again: %v", stored, err)
		}
	})
}
