package wire_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"testing"

	"example.com/garnish/internal/base/wire"
)

func TestTheBytesStayAsReleased(t *testing.T) {
	for want, got := range map[string][]byte{
		"8000000000000102": wire.AppendOrdered(nil, int64(0x102)),
		"7fffffffffffffff": wire.AppendOrdered(nil, int64(-1)),
		"0201000000000000": wire.AppendFixed(nil, int64(0x102)),
		"00":               wire.AppendField(nil, nil),
		"01":               wire.AppendField(nil, []byte{}),
		"036162":           wire.AppendField(nil, []byte("ab")),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestNumbersComeBackAndSort(t *testing.T) {
	var previous []byte
	for _, n := range []int64{math.MinInt64, -129, -1, 0, 1, 128, math.MaxInt64} {
		ordered := wire.AppendOrdered(nil, n)
		if bytes.Compare(previous, ordered) >= 0 {
			t.Errorf("%d sorts too early", n)
		}
		previous = ordered
		varint, rest := wire.CutVarint(append(binary.AppendVarint(nil, n), 'x'))
		got := [...]int64{wire.ReadOrdered[int64](ordered), wire.ReadFixed[int64](wire.AppendFixed(nil, n)), varint}
		if got != [...]int64{n, n, n} || string(rest) != "x" {
			t.Errorf("%d came back as %d, before %q", n, got, rest)
		}
	}
}

func TestAFieldThatIsCutShortIsNil(t *testing.T) {
	whole := wire.AppendField(nil, make([]byte, 200))
	for size := 1; size < len(whole); size++ {
		field, rest := wire.CutField(whole[:size])
		if field != nil || len(rest) >= size {
			t.Fatalf("%d bytes gave a field of %d, and left %d", size, len(field), len(rest))
		}
	}
}

func TestOnlyANewerFormatIsRefused(t *testing.T) {
	if err := wire.CheckVersion("it", 2, 2); err != nil {
		t.Error(err)
	}
	if wire.CheckVersion("it", 3, 2) == nil {
		t.Error("format 3 was taken")
	}
}
