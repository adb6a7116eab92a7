package decimal

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	reference "github.com/shopspring/decimal"
)

func parse(t testing.TB, text string) Decimal {
	t.Helper()
	d, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

func text(d Decimal) string { return string(d.Append(nil)) }

// randomNumber favours the sizes at which one representation gives way to the next.
func randomNumber(random *rand.Rand) string {
	n := new(big.Int)
	switch random.IntN(5) {
	case 0:
		n.SetInt64(random.Int64N(2000))
	case 1:
		n.Lsh(big.NewInt(1), []uint{53, 63, 64, 126, 127, 128, random.UintN(140)}[random.IntN(7)])
		n.Add(n, big.NewInt(random.Int64N(3)-1))
	case 2:
		n.Exp(big.NewInt([]int64{5, 10}[random.IntN(2)]), big.NewInt(random.Int64N(42)), nil)
		n.Add(n, big.NewInt(random.Int64N(3)-1))
	default:
		for range 1 + random.IntN(45) {
			n.Mul(n, big.NewInt(10)).Add(n, big.NewInt(random.Int64N(10)))
		}
	}
	if random.IntN(2) == 0 {
		n.Neg(n)
	}
	exponent := []int{0, 0, -2, -random.IntN(40), random.IntN(20)}[random.IntN(5)]
	if random.IntN(4) == 0 {
		return fmt.Sprintf("%de%d", n, exponent)
	}
	return reference.NewFromBigInt(n, int32(exponent)).StringFixed(int32(max(-exponent, 0)))
}

func TestAgreesWithAnIndependentLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		checkPair(t, randomNumber(random), randomNumber(random), random.IntN(12)-4)
	}
}

func checkPair(t *testing.T, a, b string, places int) {
	t.Helper()
	x, y := parse(t, a), parse(t, b)
	wantX, wantY := reference.RequireFromString(a), reference.RequireFromString(b)
	check := func(operation string, got Decimal, want reference.Decimal) {
		t.Helper()
		if text(got) != want.String() {
			t.Fatalf("%s of %s and %s, at %d places: got %s, want %s", operation, a, b, places, text(got), want)
		}
	}
	check("sum", x.Add(y), wantX.Add(wantY))
	check("difference", x.Sub(y), wantX.Sub(wantY))
	check("product", x.Mul(y), wantX.Mul(wantY))
	check("order", New(int64(x.Cmp(y)), 0), reference.NewFromInt(int64(wantX.Cmp(wantY))))
	check("round", x.Round(places, HalfAwayFromZero), wantX.Round(int32(places)))
	check("floor", x.Round(0, Floor), wantX.Floor())
	check("ceiling", x.Round(0, Ceiling), wantX.Ceil())
	check("whole part", x.Round(0, TowardZero), wantX.Truncate(0))
	check("coefficient", FromCoefficient(x.AppendCoefficient(nil), x.Scale()), wantX)
	check("float", FromFloat(x.Float64()), reference.NewFromFloat(wantX.InexactFloat64()))
	if y.Sign() == 0 {
		return
	}
	whole, remainder := wantX.QuoRem(wantY, 0)
	check("div", x.Div(y), whole)
	check("remainder", x.Rem(y), remainder)

	const beyondAnyEnd = 600
	got := x.Quo(y)
	long, remainder := wantX.QuoRem(wantY, beyondAnyEnd)
	if remainder.IsZero() {
		check("quotient", got, long)
		return
	}
	check("floor of the quotient", got.Round(0, Floor), long.Floor())
	check("rounded quotient", got.Round(min(places, 4), HalfAwayFromZero), long.Round(int32(min(places, 4))))
	if miss := reference.RequireFromString(text(got)).Sub(long).Abs(); miss.Shift(19).GreaterThan(long.Abs()) {
		t.Fatalf("%s / %s = %s, which is off by %s", a, b, text(got), miss)
	}
	if other := x.Mul(New(1000, 3)).Quo(y); text(other) != text(got) {
		t.Fatalf("%s / %s = %s, but at another scale %s", a, b, text(got), text(other))
	}
}

func FuzzArithmetic(f *testing.F) {
	number := regexp.MustCompile(`^-?[0-9]{1,45}(\.[0-9]{1,45})?([eE][-+]?[0-9]{1,2})?$`)
	f.Add("-170141183460469231731687303715884105727", "-1")
	f.Add("12.50E+3", "0.07")
	f.Fuzz(func(t *testing.T, a, b string) {
		if number.MatchString(a) && number.MatchString(b) {
			checkPair(t, a, b, 2)
		}
	})
}

func TestQuotients(t *testing.T) {
	for _, c := range [][3]string{
		{"1", "3", "0.33333333333333333333"},
		{"-2", "3", "-0.66666666666666666667"},
		{"1e30", "3", "333333333333333333333333333333.333333"},
		{"2999999999999999999999999", "3e24", "0.99999999999999999999"},
		{"1718100000999999999", "1000000", "1718100000999.999999"},
		{"1", "1099511627776", "0.0000000000009094947017729282379150390625"},
	} {
		if got := text(parse(t, c[0]).Quo(parse(t, c[1]))); got != c[2] {
			t.Errorf("%s / %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestDigitsFarFromThePointAreRefused(t *testing.T) {
	for _, number := range []string{"1e1000", "1e-1001", "1e999999999", "-1e-99999999999999999999", strings.Repeat("9", 1001)} {
		if _, err := Parse([]byte(number)); !errors.Is(err, ErrRange) {
			t.Errorf("%.30s: got %v", number, err)
		}
	}
	for _, number := range []string{"1e999", "1e-1000", "0e999999999", "1." + strings.Repeat("0", 2000)} {
		parse(t, number)
	}
}

func TestShortNumbersDoNotAllocate(t *testing.T) {
	for _, pair := range [][2]string{{"7", "3"}, {"19.99", "-1.19"}, {"1718100000999999999", "1e6"}, {"0.30000000000000004", "1.0837264519283746"}} {
		a, b, buffer := []byte(pair[0]), []byte(pair[1]), make([]byte, 0, 512)
		count := testing.AllocsPerRun(10, func() {
			x, _ := Parse(a)
			y, _ := Parse(b)
			quotient := x.Quo(y)
			for _, d := range [...]Decimal{x.Add(y), x.Sub(y), x.Mul(y), x.Div(y), x.Rem(y), quotient.Mul(y).Round(2, HalfAwayFromZero)} {
				buffer = d.Append(buffer[:0])
			}
		})
		if count > 0 {
			t.Errorf("%s and %s: %v allocations", a, b, count)
		}
	}
}
