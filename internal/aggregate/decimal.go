package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"example.com/garnish/internal/event"
)

// mostPlaces bounds how far from the point a digit may be, and so what one
// number can make a sum cost. Every float64 is well within it.
const mostPlaces = 1000

// decimal is the exact number coefficient / 10^scale. The coefficient is small
// unless it does not fit; a large one is never changed.
type decimal struct {
	small int64
	large *big.Int
	scale int
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// parseDecimal reads a valid JSON number.
func parseDecimal(number []byte) (d decimal, ok bool) {
	if len(number) >= len(powersOfTen) {
		return parseLongDecimal(number)
	}
	for i, c := range number {
		switch c {
		case '-':
		case '.':
			d.scale = len(number) - i - 1
		case 'e', 'E':
			return parseLongDecimal(number)
		default:
			d.small = d.small*10 + int64(c-'0')
		}
	}
	if number[0] == '-' {
		d.small = -d.small
	}
	return d, true
}

func parseLongDecimal(number []byte) (d decimal, ok bool) {
	plain, _ := event.AppendKey(nil, number, 0) // has an exponent only if that is in the hundreds
	digits, exponent, _ := bytes.Cut(plain, []byte("e"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	shift, _ := strconv.Atoi(string(exponent))
	scale := len(fraction) - shift
	if scale > mostPlaces || len(whole)+shift > mostPlaces {
		return d, false
	}
	coefficient, _ := new(big.Int).SetString(string(whole)+string(fraction), 10)
	return newDecimal(shifted(coefficient, max(-scale, 0)), max(scale, 0)), true
}

func newDecimal(coefficient *big.Int, scale int) decimal {
	if coefficient.IsInt64() {
		return decimal{small: coefficient.Int64(), scale: scale}
	}
	return decimal{large: coefficient, scale: scale}
}

func shifted(n *big.Int, places int) *big.Int {
	switch {
	case places == 0:
		return n
	case places < len(powersOfTen):
		return new(big.Int).Mul(n, big.NewInt(powersOfTen[places]))
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return power.Mul(power, n)
}

// at returns the coefficient at a scale that is not less than d's own.
func (d decimal) at(scale int) *big.Int {
	if d.large == nil {
		return shifted(big.NewInt(d.small), scale-d.scale)
	}
	return shifted(d.large, scale-d.scale)
}

// smallAt is at, if the result is small.
func (d decimal) smallAt(scale int) (coefficient int64, ok bool) {
	switch places := scale - d.scale; {
	case d.large != nil || places >= len(powersOfTen):
		return 0, false
	case places == 0:
		return d.small, true
	default:
		return multiply(d.small, powersOfTen[places])
	}
}

func multiply(a, b int64) (product int64, ok bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

func (d *decimal) add(other decimal) {
	if d.scale == other.scale && d.large == nil && other.large == nil && d.addSmall(other.small) {
		return
	}
	if *d == (decimal{}) {
		*d = other
		return
	}
	scale := max(d.scale, other.scale)
	a, aFits := d.smallAt(scale)
	b, bFits := other.smallAt(scale)
	if sum := a + b; aFits && bFits && (sum > a) == (b > 0) {
		d.small, d.scale = sum, scale
		return
	}
	*d = newDecimal(new(big.Int).Add(d.at(scale), other.at(scale)), scale)
}

// addSmall adds to the coefficient, unless that would overflow.
func (d *decimal) addSmall(n int64) (ok bool) {
	sum := d.small + n
	if ok = (sum > d.small) == (n > 0); ok {
		d.small = sum
	}
	return ok
}

func (d decimal) times(other decimal) decimal {
	if product, ok := multiply(d.small, other.small); ok && d.large == nil && other.large == nil {
		return decimal{small: product, scale: d.scale + other.scale}
	}
	return newDecimal(new(big.Int).Mul(d.at(d.scale), other.at(other.scale)), d.scale+other.scale)
}

// over returns the float nearest to d / divisor.
func (d decimal) over(divisor decimal) float64 {
	const exact = 1 << 53 // up to here, integers are floats
	scale := max(d.scale, divisor.scale)
	a, aFits := d.smallAt(scale)
	b, bFits := divisor.smallAt(scale)
	if aFits && bFits && magnitude(a) <= exact && magnitude(b) <= exact {
		return float64(a) / float64(b)
	}
	quotient, _ := new(big.Rat).SetFrac(d.at(scale), divisor.at(scale)).Float64()
	return quotient
}

// appendJSON writes no exponent and no spare zeros.
func (d decimal) appendJSON(dst []byte) []byte {
	var scratch [24]byte
	digits := strconv.AppendInt(scratch[:0], d.small, 10)
	if d.large != nil {
		digits = []byte(d.large.String())
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	point := len(digits) - d.scale
	if point > 0 {
		dst, digits = append(dst, digits[:point]...), digits[point:]
	} else {
		dst = append(dst, '0')
	}
	if digits = bytes.TrimRight(digits, "0"); len(digits) == 0 {
		return dst
	}
	for dst = append(dst, '.'); point < 0; point++ {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// appendStored writes twice the scale, plus one if the coefficient is large; and
// then the coefficient, as a varint or as a field of decimal digits.
func (d decimal) appendStored(dst []byte) []byte {
	if d.large == nil {
		return binary.AppendVarint(binary.AppendUvarint(dst, uint64(d.scale)<<1), d.small)
	}
	return AppendField(binary.AppendUvarint(dst, uint64(d.scale)<<1|1), d.large.Append(nil, 10))
}

func cutDecimal(stored []byte) (d decimal, rest []byte) {
	head, rest := CutUint(stored)
	if d.scale = int(min(head>>1, 2*mostPlaces)); head&1 == 0 {
		d.small, rest = CutInt(rest)
		return d, rest
	}
	digits, rest := CutField(rest)
	d.large, _ = new(big.Int).SetString(string(digits), 10)
	return d, rest
}
