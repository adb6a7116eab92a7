package decimal

import (
	"bytes"
	"fmt"
	"strconv"
)

// MaxPlaces bounds how far from the point a digit that is parsed may be, and so
// what one number can make arithmetic cost. Every float64 is well within it.
const MaxPlaces = 1000

// ErrRange is the error of a number that is past MaxPlaces.
var ErrRange = fmt.Errorf("it has digits more than %d places from the point, which is too far for arithmetic", MaxPlaces)

// Parse reads a valid JSON number. The digits on one side of the point may also be
// missing, or start with zeros. Its only error is ErrRange.
func Parse(number []byte) (Decimal, error) {
	if coefficient, scale, ok := ParseShort(number); ok {
		return New(coefficient, scale), nil
	}
	unsigned, negative := bytes.CutPrefix(number, []byte("-"))
	var scratch [2 * inlineDigits]byte
	digits, scale := splitDigits(scratch[:0], unsigned)
	if len(digits) == 0 {
		return Decimal{}, nil
	}
	if scale > MaxPlaces || len(digits)-scale > MaxPlaces {
		return Decimal{}, ErrRange
	}
	coefficient := fromDigits(digits)
	if negative {
		coefficient = coefficient.neg()
	}
	return scaled(coefficient, scale), nil
}

// ParseShort is Parse for a number with no exponent and at most 18 characters
// after its sign. It returns the arguments of New.
func ParseShort(number []byte) (coefficient int64, scale int, ok bool) {
	negative := number[0] == '-'
	if negative {
		number = number[1:]
	}
	if len(number) >= wordDigits {
		return 0, 0, false
	}
	for i, c := range number {
		switch {
		case c-'0' <= 9:
			coefficient = coefficient*10 + int64(c-'0')
		case c == '.':
			scale = len(number) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		coefficient = -coefficient
	}
	return coefficient, scale, true
}

// splitDigits appends an unsigned number's digits to scratch, less the zeros at
// either end. The number is those digits / 10^scale.
func splitDigits(scratch, number []byte) (digits []byte, scale int) {
	digits = scratch
	inFraction := false
	for i, c := range number {
		if c == 'e' || c == 'E' {
			exponent, _ := strconv.ParseInt(string(number[i+1:]), 10, 30) // too large gives the largest
			scale -= int(exponent)
			break
		}
		if c == '.' {
			inFraction = true
			continue
		}
		if inFraction {
			scale++
		}
		if c != '0' || len(digits) > 0 {
			digits = append(digits, c)
		}
	}
	trimmed := bytes.TrimRight(digits, "0")
	return trimmed, scale - (len(digits) - len(trimmed))
}

// Append appends d as a JSON number, with no exponent and no spare zeros.
func (d Decimal) Append(dst []byte) []byte {
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	var scratch [inlineDigits + 1]byte
	digits := d.coefficient.appendDigits(scratch[:0])
	point := len(digits) - d.scale
	if point > 0 {
		dst = append(dst, digits[:point]...)
		digits = digits[point:]
	} else {
		dst = append(dst, '0')
	}
	digits = bytes.TrimRight(digits, "0")
	if len(digits) == 0 {
		return dst
	}
	return append(appendZeros(append(dst, '.'), -point), digits...)
}

// AppendCoefficient appends the coefficient, of any size, in decimal digits.
func (d Decimal) AppendCoefficient(dst []byte) []byte { return Decimal{d.coefficient, 0}.Append(dst) }

// FromCoefficient undoes AppendCoefficient. Other text gives some number.
func FromCoefficient(text []byte, scale int) Decimal {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if negative {
		return Decimal{fromDigits(digits).neg(), scale}
	}
	return Decimal{fromDigits(digits), scale}
}

// Float64 returns the nearest float, which is an infinity if d is too large.
func (d Decimal) Float64() float64 {
	const exact = 1 << 53 // up to here, integers are floats
	n, ok := d.Coefficient()
	if ok && -exact <= n && n <= exact && d.scale <= wordDigits {
		return float64(n) / float64(powersOfTen[d.scale].low)
	}
	var scratch [2 * inlineDigits]byte
	f, _ := strconv.ParseFloat(string(d.Append(scratch[:0])), 64)
	return f
}

// FromFloat returns the shortest decimal that reads back as f, which must be finite.
func FromFloat(f float64) Decimal {
	var scratch [32]byte
	d, _ := Parse(strconv.AppendFloat(scratch[:0], f, 'e', -1, 64)) // within MaxPlaces
	return d
}
