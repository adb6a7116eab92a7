// Package logical converts between JSON and the values that formats with a
// schema have and JSON lacks: decimals, dates, times, bytes and sized numbers.
// They share it so that one value reads the same in all of them.
package logical

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"example.com/garnish/internal/data/event"
)

// These bounds hold PostgreSQL's longest numeric.
const (
	maxDecimalBytes = 64 << 10
	maxScale        = 1 << 15
)

// AppendDecimal appends unscaled / 10^scale as a number, with every digit.
// Unscaled is a big-endian two's complement integer.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, error) {
	if len(unscaled) == 0 || len(unscaled) > maxDecimalBytes || scale < -maxScale || scale > maxScale {
		return nil, fmt.Errorf("%d bytes at scale %d are not a decimal", len(unscaled), scale)
	}
	start := len(dst)
	dst = appendSigned(dst, unscaled)
	if dst[start] == '-' {
		start++
	}
	if scale <= 0 {
		for ; scale < 0 && dst[start] != '0'; scale++ {
			dst = append(dst, '0')
		}
		return dst, nil
	}
	digits := len(dst) - start
	if zeros := scale + 1 - digits; zeros > 0 {
		dst = append(dst, make([]byte, zeros)...)
		copy(dst[start+zeros:], dst[start:start+digits])
		for i := range zeros {
			dst[start+i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.'), nil
}

func appendSigned(dst, twosComplement []byte) []byte {
	if len(twosComplement) <= 8 {
		n := int64(int8(twosComplement[0]))
		for _, b := range twosComplement[1:] {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(twosComplement)
	if twosComplement[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return n.Append(dst, 10)
}

// Decimal is a JSON number taken apart: its digits times 10^exponent.
type Decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

// ParseDecimal reads a valid JSON value, which must be a number.
func ParseDecimal(value []byte) (d Decimal, err error) {
	if !event.IsNumber(value) {
		return d, Mismatch(value, "a number")
	}
	digits, negative := bytes.CutPrefix(value, []byte("-"))
	if e := bytes.IndexAny(digits, "eE"); e >= 0 {
		d.exponent, err = strconv.Atoi(string(digits[e+1:]))
		digits = digits[:e]
	}
	if err != nil || d.exponent < -maxScale || d.exponent > maxScale || len(digits) > maxScale {
		return d, fmt.Errorf("%.40s is out of range", value)
	}
	d.negative = negative
	d.whole, d.fraction, _ = bytes.Cut(digits, []byte("."))
	d.exponent -= len(d.fraction)
	return d, nil
}

// Scale returns the number of decimal places that d was written with.
func (d Decimal) Scale() int { return max(-d.exponent, 0) }

// appendDigits appends d × 10^scale with no sign and no leading zero but for 0
// itself. It is not ok if that is not whole.
func (d Decimal) appendDigits(dst []byte, scale int) (digits []byte, ok bool) {
	digits = bytes.TrimLeft(append(append(dst, d.whole...), d.fraction...), "0")
	if len(digits) == 0 {
		return append(dst, '0'), true
	}
	shift := d.exponent + scale
	for ; shift < 0 && digits[len(digits)-1] == '0'; shift++ {
		digits = digits[:len(digits)-1]
	}
	for ; shift > 0; shift-- {
		digits = append(digits, '0')
	}
	return digits, shift == 0
}

// AppendUnscaled appends d × 10^scale as the shortest big-endian two's
// complement integer. It never rounds. A precision of 0 allows any number of digits.
func (d Decimal) AppendUnscaled(dst []byte, precision, scale int) ([]byte, error) {
	var scratch [48]byte
	digits, ok := d.appendDigits(scratch[:0], scale)
	if !ok {
		return nil, fmt.Errorf("the number has more than the schema's %d decimal places; use round(x, %[1]d)", scale)
	}
	if precision > 0 && len(digits) > precision {
		return nil, fmt.Errorf("the number has more than the schema's %d digits", precision)
	}
	if len(digits) > 18 {
		return appendLarge(dst, string(digits), d.negative), nil
	}
	var n int64
	for _, digit := range digits {
		n = 10*n + int64(digit-'0')
	}
	if d.negative {
		n = -n
	}
	size := 1
	for rest := n >> 7; rest != 0 && rest != -1; rest >>= 8 {
		size++
	}
	for size--; size >= 0; size-- {
		dst = append(dst, byte(n>>(8*size)))
	}
	return dst, nil
}

func appendLarge(dst []byte, digits string, negative bool) []byte {
	n, _ := new(big.Int).SetString(digits, 10)
	if negative { // -n is the complement of n-1
		n.Sub(n, big.NewInt(1))
	}
	unscaled := n.FillBytes(make([]byte, n.BitLen()/8+1))
	if negative {
		for i := range unscaled {
			unscaled[i] = ^unscaled[i]
		}
	}
	return append(dst, unscaled...)
}
