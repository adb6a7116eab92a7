package dedupe

import (
	"testing"
	"time"
)

func FuzzSpan(f *testing.F) {
	f.Add([]byte(`"2025-03-01T10:00:00Z/"`), int64(-1), int64(1))
	f.Add([]byte(`"`), int64(5), int64(5))
	f.Fuzz(func(t *testing.T, text []byte, from, to int64) {
		var got span
		_ = got.UnmarshalJSON(text) // it may refuse, but not panic
		stored, _ := span{time.Unix(0, from).UTC(), time.Unix(0, to).UTC()}.MarshalJSON()
		if err := got.UnmarshalJSON(stored); err != nil || nanos(got.from) != nanos(time.Unix(0, from)) || nanos(got.to) != nanos(time.Unix(0, to)) {
			t.Errorf("%s came back as %v, %v", stored, got, err)
		}
	})
}
