package aggregate

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

func TestABinIsNearItsNumbersAndInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		a := random.NormFloat64() * math.Pow10(random.IntN(600)-300)
		b := a * (1 + random.Float64()/50)
		first, second := binOf(decimal.FromFloat(a)), binOf(decimal.FromFloat(b))
		middle, err := strconv.ParseFloat(string(appendMiddle(nil, first)), 64)
		if err != nil || math.Abs(middle/a-1) > 0.005 || first != second && first < second != (a < b) {
			t.Fatalf("%v is in bin %d, around %v (%v), and %v in %d", a, first, middle, err, b, second)
		}
	}
}

func TestEstimatesOfDistinctValuesAreWithinTwoPercent(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 3))
		coupons := map[Coupon]bool{}
		for values := int64(1); values <= 300_000; values++ {
			coupons[CouponOf(binary.BigEndian.AppendUint64(nil, random.Uint64()))] = true
			got := Estimate(min(values, ExactLimit+1), int64(len(coupons)))
			if math.Abs(float64(got)/float64(values)-1) > 0.02 {
				t.Fatalf("seed %d: %d values are taken for %d", seed, values, got)
			}
		}
	}
}

type timed struct {
	at      event.Time
	operand []byte
}

// grouped returns the stored summary of some operands, merged from random parts.
func grouped(random *rand.Rand, f Function, operands []timed) []byte {
	var s Summary
	for len(operands) > 0 {
		size := 1 + random.IntN(max(len(operands)/2, 1))
		if size == 1 {
			s.Add(f, time.UTC, operands[0].at, operands[0].operand)
		} else {
			s.Merge(f, time.UTC, grouped(random, f, operands[:size]))
		}
		operands = operands[size:]
	}
	return s.AppendStored(f, nil)
}

func TestSummariesAreTheSameHoweverTheyAreGrouped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	set, err := Compile([]config.Compute{
		{Fn: "mean", Of: "v", HalfLife: time.Second}, {Fn: "sum", Of: "v", HalfLife: time.Hour},
		{Fn: "percentile", Of: "v", P: new(0.5)}, {Fn: "top", Of: "v", N: 7},
	}, new(event.Layout))
	if err != nil {
		t.Fatal(err)
	}
	for range 100 {
		a := &set[random.IntN(len(set))]
		operands := make([]timed, 200)
		for i := range operands {
			value := fmt.Appendf(nil, "%de%d", random.IntN(2000)-1000, random.IntN(3)*random.IntN(40))
			operands[i].at = event.Time(i*3e9 - 1e11)
			operands[i].operand, err = a.appendOperand(nil, value, value)
			if err != nil {
				t.Fatal(err)
			}
		}
		want := grouped(random, a.Function, operands)
		random.Shuffle(len(operands), func(i, j int) { operands[i], operands[j] = operands[j], operands[i] })
		if got := grouped(random, a.Function, operands); string(got) != string(want) {
			t.Fatalf("%s: %x, and otherwise %x", a.Fn, got, want)
		}

		var s Summary
		s.Merge(a.Function, time.UTC, want)
		stale := s.subtract(a.Function, operands[0].at, operands[0].operand)
		if got, want := s.AppendStored(a.Function, nil), grouped(random, a.Function, operands[1:]); !stale && string(got) != string(want) {
			t.Fatalf("%s: %x is left of a subtraction, want %x", a.Fn, got, want)
		}
	}
}

func FuzzStoredDetails(f *testing.F) {
	f.Add([]byte{2, 5, 4, 1, 2, 1})
	f.Fuzz(func(t *testing.T, stored []byte) {
		for _, function := range []Function{Top, Percentile, DecayingMean} {
			var s Summary
			s.Merge(function, time.UTC, stored)
			if rest := s.Merge(function, time.UTC, stored); len(stored) > 0 && len(rest) >= len(stored) {
				t.Errorf("no progress in %x", stored)
			}
			(&Aggregate{Function: function}).AppendResult(nil, &s, 0)
		}
	})
}
