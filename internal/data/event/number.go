package event

import (
	"bytes"
	"cmp"
)

// decimal is the exact number sign × 0.digits × 10^point. Its digits neither
// start nor end with a zero.
type decimal struct {
	sign   int
	digits []byte
	point  int
}

// parseDecimal reads a valid JSON number, appending its digits to scratch.
func parseDecimal(scratch, number []byte) decimal {
	d := decimal{sign: 1, digits: scratch}
	if number[0] == '-' {
		d.sign, number = -1, number[1:]
	}
	whole := true
	for i, c := range number {
		if c|0x20 == 'e' {
			d.point += parseExponent(number[i+1:])
			break
		}
		switch leadingZero := c == '0' && len(d.digits) == 0; {
		case c == '.':
			whole = false
		case leadingZero && !whole:
			d.point--
		case !leadingZero:
			d.digits = append(d.digits, c)
			if whole {
				d.point++
			}
		}
	}
	d.digits = bytes.TrimRight(d.digits, "0")
	if len(d.digits) == 0 {
		return decimal{}
	}
	return d
}

func parseExponent(text []byte) int {
	const largest = 1 << 27
	exponent := 0
	for _, c := range text {
		if isDigit(c) {
			exponent = min(exponent*10+int(c-'0'), largest)
		}
	}
	if text[0] == '-' {
		return -exponent
	}
	return exponent
}

// CompareNumbers orders two valid JSON numbers exactly, whatever their length.
func CompareNumbers(a, b []byte) int {
	var scratchA, scratchB [40]byte
	x := parseDecimal(scratchA[:0], a)
	y := parseDecimal(scratchB[:0], b)
	if x.sign != y.sign {
		return cmp.Compare(x.sign, y.sign)
	}
	return x.sign * cmp.Or(cmp.Compare(x.point, y.point), bytes.Compare(x.digits, y.digits))
}
