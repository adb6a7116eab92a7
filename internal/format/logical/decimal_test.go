package logical

import (
	"math/big"
	"testing"
)

func FuzzDecimalsKeepTheirValue(f *testing.F) {
	for _, number := range []string{"0", "-0.05", "1e3", "-128", "12345678901234567890.5", "-9223372036854775808"} {
		f.Add(number, int8(2))
	}
	f.Fuzz(func(t *testing.T, number string, scale int8) {
		if number == "" {
			return
		}
		d, err := ParseDecimal([]byte(number))
		if err != nil {
			return
		}
		want, _ := new(big.Rat).SetString(number)
		if n, err := ParseInt([]byte(number), 64); (err == nil) != (want.IsInt() && want.Num().IsInt64()) || err == nil && n != want.Num().Int64() {
			t.Fatalf("%s as an integer is %d, %v", number, n, err)
		}
		unscaled, err := d.AppendUnscaled(nil, 0, int(scale))
		if err != nil {
			return
		}
		again, err := AppendDecimal(nil, unscaled, int(scale))
		if got, ok := new(big.Rat).SetString(string(again)); err != nil || !ok || got.Cmp(want) != 0 {
			t.Fatalf("%s came back as %s, %v", number, again, err)
		}
	})
}
