package pair

import (
	"bytes"
	"cmp"
	"testing"

	"example.com/garnish/internal/data/event"
)

func FuzzStored(f *testing.F) {
	f.Add([]byte(`{"paired":true,"event":{}}`), int64(-1), int64(event.MaxTime))
	f.Add([]byte(`[1,2]`), int64(999_999_999), int64(1_000_000_000))
	f.Fuzz(func(t *testing.T, text []byte, first, second int64) {
		var k kept
		_ = k.UnmarshalJSON(text) // it may refuse, but not panic
		stored, _ := kept{text, first < 0, text, second < 0, event.Time(second), first > 0}.MarshalJSON()
		if err := k.UnmarshalJSON(stored); err != nil || !bytes.Equal(k.event, text) || !bytes.Equal(k.messageKey, text) || k.paired != (first < 0) ||
			k.expired != (second < 0) || k.expired && k.leftAt != event.Time(second) || k.retracted != (first > 0) {
			t.Errorf("%s came back as %v, %v", stored, k, err)
		}

		want := period{max(event.Time(first), event.MinTime), max(event.Time(second), event.MinTime)}
		var got remainder
		rest := remainder{want, len(text)}
		_ = got.UnmarshalJSON(text)
		stored, _ = rest.MarshalJSON()
		if err := got.UnmarshalJSON(stored); err != nil || got != rest {
			t.Errorf("%s came back as %v, %v", stored, got, err)
		}

		a, b := placeOf(want[0], 7), placeOf(want[1], 7)
		if at, err := a.time(); err != nil || at != want[0] || cmp.Compare(a, b) != cmp.Compare(want[0], want[1]) {
			t.Errorf("the places of %v are %s and %s: %v", want, a, b, err)
		}
	})
}
