package event

import (
	"bytes"
	"cmp"
)

// Scientific is the exact number Sign × 0.Digits × 10^Point. Its digits neither
// start nor end with a zero.
type Scientific struct {
	Sign   int
	Digits []byte
	Point  int
}

// ParseScientific reads a valid JSON number, appending its digits to scratch.
func ParseScientific(scratch, number []byte) Scientific {
	d := Scientific{Sign: 1, Digits: scratch}
	if number[0] == '-' {
		d.Sign, number = -1, number[1:]
	}
	whole := true
	for i, c := range number {
		if c|0x20 == 'e' {
			d.Point += parseExponent(number[i+1:])
			break
		}
		leadingZero := c == '0' && len(d.Digits) == 0
		switch {
		case c == '.':
			whole = false
		case leadingZero && !whole:
			d.Point--
		case !leadingZero:
			d.Digits = append(d.Digits, c)
			if whole {
				d.Point++
			}
		}
	}
	d.Digits = bytes.TrimRight(d.Digits, "0")
	if len(d.Digits) == 0 {
		return Scientific{}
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
	x := ParseScientific(scratchA[:0], a)
	y := ParseScientific(scratchB[:0], b)
	if x.Sign != y.Sign {
		return cmp.Compare(x.Sign, y.Sign)
	}
	return x.Sign * cmp.Or(cmp.Compare(x.Point, y.Point), bytes.Compare(x.Digits, y.Digits))
}
