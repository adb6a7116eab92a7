package kafka

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

func TestSpreadIsEvenAndMovesLittle(t *testing.T) {
	for _, c := range []struct{ members, owners, want string }{
		{"a,b", ",,,", "a,b,a,b"},
		{"a,b", "a,a,a,a", "a,a,b,b"},
		{"c,a,b", "a,a,b,b", "a,a,b,c"},
		{"a,b", "a,c,b,c", "a,a,b,b"},
		{"a,b,c", "c,b", "c,b"},
	} {
		if got := strings.Join(spread(strings.Split(c.members, ","), strings.Split(c.owners, ",")), ","); got != c.want {
			t.Errorf("members %s, owners %s: got %s, want %s", c.members, c.owners, got, c.want)
		}
	}
}

func TestSilenceIsNotIdleness(t *testing.T) {
	var all senders
	all.expect(2)
	for _, c := range []struct {
		mark mark
		want event.Time
		idle bool
	}{
		{mark{kind: kindWatermark, sender: 0, watermark: 50}, event.NoTime, false},
		{mark{kind: kindEvent, sender: 1, watermark: 10}, 10, false},
		{mark{kind: kindIdle, sender: 1, watermark: 10}, 50, false},
		{mark{kind: kindIdle, sender: 0, watermark: 40}, 50, true},
		{mark{kind: kindEvent, sender: 1, watermark: event.NoTime}, 10, false},
	} {
		all.heed(c.mark)
		if got, idle := all.watermark(); got != c.want || idle != c.idle {
			t.Fatalf("after %+v: got %d, idle %t", c.mark, got, idle)
		}
	}
}

func FuzzCutHead(f *testing.F) {
	f.Add(append(appendHead(nil, mark{kind: kindEvent, sender: 3, watermark: 7}), "event"...))
	f.Add(appendHead(nil, mark{kind: kindIdle}))
	f.Fuzz(func(t *testing.T, value []byte) {
		if m, stored, err := cutHead(value); err == nil && !bytes.HasPrefix(value, slices.Concat(appendHead(nil, m), stored)) {
			t.Errorf("%q was read as %+v and %q", value, m, stored)
		}
	})
}
