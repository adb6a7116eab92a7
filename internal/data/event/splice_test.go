package event

import (
	"strings"
	"testing"
)

// Values of every short length lie at every distance from a page's end, and the
// output has every amount of room, so that each way of copying is taken.
func TestAddedFieldsAreWrittenWhole(t *testing.T) {
	layout := new(Layout)
	first, second := layout.Path("a"), layout.Path(strings.Repeat("b", 40))
	batch, digits := NewBatch(layout), []byte(strings.Repeat("1234567", 1200))
	for start := range 4096 + 64 {
		batch.Reset()
		e, value := batch.Add(), digits[start:start+1+start%99]
		raw := `{"x":"` + strings.Repeat("y", start%71) + `"`
		if err := e.Load([]byte(raw + "}")); err != nil {
			t.Fatal(err)
		}
		e.setSlot(first.root, value)
		e.setSlot(second.root, digits[start:start+3])
		want := "> " + raw + `,"a":` + string(value) + `,"` + second.text + `":` + string(digits[start:start+3]) + "}"
		room := []byte(strings.Repeat("> ", 300))
		limit := max(2, len(want)+40-start%53)
		if got := e.AppendJSON(room[:2:limit]); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if string(room[limit:]) != strings.Repeat("> ", 300)[limit:] {
			t.Fatalf("wrote past a capacity of %d", limit)
		}
	}
}
