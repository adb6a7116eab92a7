package step

import (
	"encoding/json"
	"math"
	"testing"
)

func TestShortCutsAgreeWithEncodingJSON(t *testing.T) {
	for _, f := range []float64{0, math.Copysign(0, -1), 0.1, -452.92, 1e-6, 9.9e-7, 1e21, 9.9e20, math.Inf(1), math.NaN()} {
		got, err := marshal(nil, f)
		want, wantErr := json.Marshal(f)
		if (err == nil) != (wantErr == nil) || err == nil && string(got) != string(want) {
			t.Errorf("%v is %s, %v; want %s, %v", f, got, err, want, wantErr)
		}
	}
	for _, w := range []extent{
		{Start: -5, Len: 2, Input: "in"}, {Start: 1, Len: 1}, {Input: `a"}`}, {Input: "é\n"},
		{Len: 1, Purged: 3, Input: "in"}, {Closed: true, Emitted: true, Input: "in"},
	} {
		got, _ := marshal(nil, w)
		want, _ := json.Marshal(plainExtent(w))
		var back extent
		if err := unmarshal(want, &back); err != nil || back != w || string(got) != string(want) {
			t.Errorf("%+v is %s, want %s, and came back as %+v, %v", w, got, want, back, err)
		}
	}
}
