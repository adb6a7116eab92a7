package decimal

import "math/bits"

// A quotient that does not end has quotientDigits significant digits, or more if
// it needs them to have quotientPlaces after the point.
const (
	quotientDigits = 20
	quotientPlaces = 6
)

// Div returns the whole part of d / divisor. The divisor must not be zero.
func (d Decimal) Div(divisor Decimal) Decimal {
	x, y, _ := align(d, divisor)
	quotient, _ := x.quoRem(y)
	return Decimal{quotient, 0}
}

// Rem returns what Div leaves over, which has d's sign.
func (d Decimal) Rem(divisor Decimal) Decimal {
	x, y, scale := align(d, divisor)
	_, remainder := x.quoRem(y)
	return Decimal{remainder, scale}
}

// Quo returns d / divisor, exactly if that ends. The divisor must not be zero.
//
// Otherwise the last digit is the nearest that is not 0. So the result never falls
// on a shorter number, and rounding it gives what rounding the true quotient would.
func (d Decimal) Quo(divisor Decimal) Decimal {
	x := d.coefficient
	y := divisor.coefficient
	scale := d.scale - divisor.scale
	coprime, places := splitTwosAndFives(y)
	if _, remainder := x.quoRem(coprime); remainder.isZero() {
		quotient, _ := x.shift(places).quoRem(y)
		return scaled(quotient, scale+places)
	}

	// This shift gives at least one digit more than is kept.
	shift := max(quotientDigits+y.digits()-x.digits(), quotientPlaces-scale, -1) + 1
	long, _ := x.abs().shift(shift).quoRem(y.abs())
	scale += shift
	spare := min(long.digits()-quotientDigits, scale-quotientPlaces)
	kept, dropped := long.quoRem(powerOfTen(spare))
	_, last := kept.quoRem(fromInt64(10))
	nearerAbove := dropped.add(dropped).cmp(powerOfTen(spare)) >= 0
	if last.low == 0 || nearerAbove && last.low != 9 {
		kept = kept.add(fromInt64(1))
	}
	if x.sign() != y.sign() {
		kept = kept.neg()
	}
	return Decimal{kept, scale - spare}
}

// splitTwosAndFives returns n without its factors 2 and 5, and how many places it
// takes to divide by those. n must not be zero.
func splitTwosAndFives(n integer) (coprime integer, places int) {
	if word, ok := n.word(); ok {
		twos := bits.TrailingZeros64(word)
		fives := 0
		for word >>= twos; word%5 == 0; word /= 5 {
			fives++
		}
		return integer{low: word}, max(twos, fives)
	}
	n, twos := removeFactor(n, 2)
	n, fives := removeFactor(n, 5)
	return n, max(twos, fives)
}

func removeFactor(n integer, factor int64) (rest integer, count int) {
	for {
		quotient, remainder := n.quoRem(fromInt64(factor))
		if !remainder.isZero() {
			return n, count
		}
		n = quotient
		count++
	}
}
