package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	reference "github.com/shopspring/decimal"
)

func checkValues(t *testing.T, record string, wanted map[string]string) {
	t.Helper()
	for text, want := range wanted {
		if got, err := evaluate(t, text, record); got != want || err != nil {
			t.Errorf("%s = %s, %v; want %s", text, got, err, want)
		}
	}
}

func checkErrors(t *testing.T, record string, wanted map[string]string) {
	t.Helper()
	for text, want := range wanted {
		if got, err := evaluate(t, text, record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %.40s, %v; want %q", text, got, err, want)
		}
	}
}

func TestArithmeticIsDecimal(t *testing.T) {
	checkValues(t, `{"price":2.50,"ns":1718100000999999999,"tiny":1e-7,"text":"19.99"}`, map[string]string{
		`round(price * 1.19, 2)`: `2.98`,
		`round(3 * 0.075, 2)`:    `0.23`,
		`floor(19.99 * 100)`:     `1999`,
		`0.7 + .1 >= 0.8`:        `true`,
		`floor(ns / 1000000)`:    `1718100000999`,
		`floor(ns / 3000000)`:    `572700000333`,
		`[div(ns, 1e6), div(-7, 2), -7 % 2, div(7.5, 2), div(1, 0)]`:       `[1718100000999,-3,-1,3,null]`,
		`[0.3 % 0.1, ceil(-0.5), tiny * 3, 1e21 + 1]`:                      `[0,0,0.0000003,1000000000000000000001]`,
		`[price, tiny, abs(price), max(price, 1), price * 2]`:              `[2.50,1e-7,2.50,2.50,5]`,
		`[mean(0.1, 0.2), median(["1.1", 1.3]), sum([0.1, "0.2"])]`:        `[0.15,1.2,0.3]`,
		`[text * 100, text + 1, text - "0.99", -text, round(text, 1)]`:     `[1999,20.99,19,-19.99,20]`,
		`[number("007.10"), number(" +.5"), number("nan"), int("-1.9e1")]`: `[7.1,0.5,null,-19]`,
		`[float(0.1) + 0.2, sqrt(2) * 2, 1.1 ** 2]`:                        `[0.30000000000000004,2.8284271247461903,1.2100000000000002]`,
		`hours(duration("6m")) * 3`:                                        `0.3`,
		`[type(price), type(ns * ns), type(1 / 3)]`:                        `["float","int","float"]`,
		`"212" + "5550100"`: `"2125550100"`,
	})
}

func TestArithmeticAgreesWithAnIndependentLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func() reference.Decimal {
		return reference.New(int64(random.Uint64())>>random.IntN(64), -random.Int32N(20))
	}
	for range 2000 {
		a, b, c := draw(), draw(), draw()
		wanted := map[string]string{
			`a * b - c`: a.Mul(b).Sub(c).String(),
			fmt.Sprintf(`round(%s + b * %s, 2)`, a, c): a.Add(b.Mul(c)).Round(2).String(),
			`[a < b, a + b - b == a, floor(c)]`:        fmt.Sprintf("[%t,true,%s]", a.LessThan(b), c.Floor()),
		}
		if !b.IsZero() {
			whole, remainder := a.QuoRem(b, 0)
			wanted[`[div(a, b), a % b, round(a / b, 4)]`] = fmt.Sprintf("[%s,%s,%s]", whole, remainder, a.DivRound(b, 4))
		}
		checkValues(t, fmt.Sprintf(`{"a":%s,"b":%s,"c":"%s"}`, a, b, c), wanted)
	}
}

func TestHugeExponentsCompareButDoNotCompute(t *testing.T) {
	const record = `{"huge":1e999999999,"n":0.1}`
	checkValues(t, record, map[string]string{`[huge, huge > n, round(n, -999999999), round(n, 999999999)]`: `[1e999999999,true,0,0.1]`})
	checkErrors(t, record, map[string]string{
		`huge + 1`: "1000 places", `floor(huge)`: "1000 places", `div(1, huge)`: "1000 places", `reduce(1..99, #acc * #acc, n)`: "1000 places",
	})
}

func TestGapsAreNullAndWordsFail(t *testing.T) {
	const record = `{"gap":"NaN","top":"Infinity","word":"pending","a":"1.50","n":900}`
	checkValues(t, record, map[string]string{
		`[gap + 1, gap * top, gap + top, gap - a, -top, round(gap), max(gap, 1)]`: `[null,null,null,null,null,null,null]`,
		`[gap > 1, gap <= 1, top > a]`:                                            `[false,false,false]`,
		`[mean([1, gap, 2]), sum([1, top]), max([1, top]), sort([gap, 2, 1])]`:    `[1.5,1,1,[1,2,"NaN"]]`,
	})
	checkErrors(t, record, map[string]string{
		`n + word`: `"pending" is not a plain number`, `word + n`: "string()", `sum([word])`: "pending", `median([word])`: "pending", `a + a`: "number(a)",
	})
}

func TestLookalikesAreRefused(t *testing.T) {
	checkErrors(t, `{}`, map[string]string{
		`ns // 1000`: "div(a, b)", `"a" + b//2`: "div(a, b)", `due > 2024-12-31`: `'2024-12-31'`, `due > 2024-01-05T10:00:00Z`: "needs quotes",
		`due < 12/31/2024`: "needs quotes", `due in [2024/1/5]`: "needs quotes", `month == 2024-12`: "needs quotes",
	})
	checkValues(t, `{}`, map[string]string{
		`"http://a" + '\'//' /* // */`: `"http://a'//"`, `[2024 - 12 - 31, 1000/10/2, 2024-1, 0.2024-10]`: `[1981,50,2023,-9.7976]`,
	})
}

func TestAddressesAsIntegers(t *testing.T) {
	checkValues(t, `{}`, map[string]string{
		`map(["255.255.255.255", "::ffff:1.2.3.4", 16909060, "-", "1.2.3"], ipToInt(#))`: `[4294967295,16909060,16909060,null,null]`,
		`ipToInt("2001:db8::1")`: `42540766411282592856903984951653826561`,
	})
}
