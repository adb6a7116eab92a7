// Package decimal is the exact arithmetic of expressions and aggregates.
//
// Numbers of up to 38 digits need no allocation. Longer ones go on in math/big,
// and [Parse] bounds how long those can be.
package decimal

// Decimal is the exact number coefficient / 10^scale, where the scale is not
// negative. The zero value is 0. Equal numbers may differ in scale, which changes
// the value of no result.
type Decimal struct {
	coefficient integer
	scale       int
}

// New returns coefficient / 10^scale. The scale must not be negative.
func New(coefficient int64, scale int) Decimal { return Decimal{fromInt64(coefficient), scale} }

// Coefficient undoes New, if the coefficient fits.
func (d Decimal) Coefficient() (coefficient int64, ok bool) { return d.coefficient.int64() }

// Scale returns how many digits of the coefficient follow the point.
func (d Decimal) Scale() int { return d.scale }

// Size returns about how many digits arithmetic on d has to handle.
func (d Decimal) Size() int { return d.coefficient.bitLen()/3 + d.scale }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int { return d.coefficient.sign() }

// align returns both coefficients at the greater scale.
func align(a, b Decimal) (x, y integer, scale int) {
	scale = max(a.scale, b.scale)
	return a.coefficient.shift(scale - a.scale), b.coefficient.shift(scale - b.scale), scale
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than other.
func (d Decimal) Cmp(other Decimal) int {
	x, y, _ := align(d, other)
	return x.cmp(y)
}

// Add returns d + other.
func (d Decimal) Add(other Decimal) Decimal {
	if d.scale == other.scale {
		return Decimal{d.coefficient.add(other.coefficient), d.scale}
	}
	if d == (Decimal{}) { // as every sum starts
		return other
	}
	x, y, scale := align(d, other)
	return Decimal{x.add(y), scale}
}

// Sub returns d - other.
func (d Decimal) Sub(other Decimal) Decimal {
	return d.Add(Decimal{other.coefficient.neg(), other.scale})
}

// Mul returns d × other.
func (d Decimal) Mul(other Decimal) Decimal {
	return Decimal{d.coefficient.mul(other.coefficient), d.scale + other.scale}
}

// Rounding says which way Round goes.
type Rounding int

// The roundings.
const (
	HalfAwayFromZero Rounding = iota
	TowardZero
	Floor
	Ceiling
)

// Round returns d with at most so many places after the point. Negative places
// give tens, hundreds and so on.
func (d Decimal) Round(places int, rounding Rounding) Decimal {
	if places >= d.scale {
		return d
	}
	places = max(places, -2*MaxPlaces) // beyond any number that was parsed
	unit := powerOfTen(d.scale - places)
	kept, dropped := d.coefficient.quoRem(unit)
	var away bool
	switch rounding {
	case HalfAwayFromZero:
		away = dropped.add(dropped).abs().cmp(unit) >= 0
	case Floor:
		away = dropped.sign() < 0
	case Ceiling:
		away = dropped.sign() > 0
	case TowardZero:
	}
	if away {
		kept = kept.add(fromInt64(int64(dropped.sign())))
	}
	return scaled(kept, places)
}

// scaled returns coefficient / 10^scale, for a scale of either sign.
func scaled(coefficient integer, scale int) Decimal {
	if scale < 0 {
		return Decimal{coefficient.shift(-scale), 0}
	}
	return Decimal{coefficient, scale}
}
