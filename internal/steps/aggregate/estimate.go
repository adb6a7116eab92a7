package aggregate

import (
	"math"

	"example.com/garnish/internal/data/decimal"
)

// Roughly returns a function's result to about 15 digits, or NaN for null, if that is quick to
// tell. It spares a caller that only compares the result its spelling, and a mean its division.
func (s *Summary) Roughly(f Function) (result float64, ok bool) {
	switch {
	case f == Count:
		return float64(s.count), true
	case f == Sum:
		return s.sum.Float64(), true
	case f != Mean && f != Min && f != Max:
		return 0, false
	case s.count == 0:
		return math.NaN(), true
	case f == Mean:
		return s.sum.Float64() / float64(s.count), true
	}
	coefficient, scale, ok := decimal.ParseShort(s.value)
	return float64(coefficient) / math.Pow10(scale), ok
}
