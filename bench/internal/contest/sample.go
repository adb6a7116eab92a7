package contest

import (
	"math"
	"slices"
)

// Sample is repeated measurements of one figure, at least one, in any order.
type Sample []float64

// Median is the middle measurement, or the mean of the middle two.
func (s Sample) Median() float64 {
	values := slices.Sorted(slices.Values(s))
	return (values[(len(s)-1)/2] + values[len(s)/2]) / 2
}

// Interval holds the true median with 95% confidence, given six or more independent measurements.
// It goes by ranks, so it assumes nothing about the shape of the noise.
func (s Sample) Interval() (low, high float64) {
	const deviations = 1.96
	values := slices.Sorted(slices.Values(s))
	n := float64(len(s))
	outside := max(0, int((n-deviations*math.Sqrt(n))/2)-1)
	return values[outside], values[len(s)-1-outside]
}
