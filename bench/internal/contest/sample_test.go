package contest_test

import (
	"testing"

	"example.com/garnish/bench/internal/contest"
)

// By the binomial distribution, these ranks hold the median 97%, 99% and 96% of the time.
func TestSampleByRanks(t *testing.T) {
	for _, want := range []struct{ size, median, low, high float64 }{
		{6, 3.5, 1, 6}, {20, 10.5, 5, 16}, {100, 50.5, 40, 61},
	} {
		var sample contest.Sample
		for rank := want.size; rank > 0; rank-- {
			sample = append(sample, rank)
		}
		low, high := sample.Interval()
		if median := sample.Median(); median != want.median || low != want.low || high != want.high {
			t.Errorf("median %v within %v to %v, want %+v", median, low, high, want)
		}
	}
}
