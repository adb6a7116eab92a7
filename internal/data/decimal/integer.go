package decimal

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"
)

// integer is a whole number of any size. While its magnitude is below 2^127 it
// is high and low, in two's complement, and large is nil. Otherwise it is large,
// which is never changed, so that copies may share it.
type integer struct {
	low   uint64
	high  int64
	large *big.Int
}

const (
	wordDigits   = 19 // 10^19 is the greatest power of ten in a uint64
	inlineDigits = 38 // and 10^38 the greatest below 2^127
)

var powersOfTen = func() (powers [inlineDigits + 1]integer) {
	powers[0] = fromInt64(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].mul(fromInt64(10))
	}
	return powers
}()

func powerOfTen(exponent int) integer {
	if exponent < len(powersOfTen) {
		return powersOfTen[exponent]
	}
	return integer{large: new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)}
}

func fromInt64(n int64) integer { return integer{low: uint64(n), high: n >> 63} }

// fromMagnitude needs high to be below 2^63.
func fromMagnitude(high, low uint64, negative bool) integer {
	if negative {
		high, low = negate(high, low)
	}
	return integer{low: low, high: int64(high)}
}

func fromBig(n *big.Int) integer {
	if n.BitLen() > 127 {
		return integer{large: n}
	}
	var magnitude [16]byte
	n.FillBytes(magnitude[:])
	return fromMagnitude(binary.BigEndian.Uint64(magnitude[:]), binary.BigEndian.Uint64(magnitude[8:]), n.Sign() < 0)
}

// fromDigits needs decimal digits and nothing else.
func fromDigits(digits []byte) (n integer) {
	for len(digits) > 0 {
		count := min(len(digits), wordDigits)
		var word uint64
		for _, c := range digits[:count] {
			word = word*10 + uint64(c-'0')
		}
		n = n.shift(count).add(integer{low: word})
		digits = digits[count:]
	}
	return n
}

func negate(high, low uint64) (negatedHigh, negatedLow uint64) {
	low, borrow := bits.Sub64(0, low, 0)
	return -high - borrow, low
}

// magnitude needs n not to be large.
func (n integer) magnitude() (high, low uint64) {
	if n.high < 0 {
		return negate(uint64(n.high), n.low)
	}
	return uint64(n.high), n.low
}

// word returns n's magnitude, if that fits.
func (n integer) word() (magnitude uint64, ok bool) {
	high, low := n.magnitude()
	return low, high == 0 && n.large == nil
}

func (n integer) int64() (value int64, ok bool) {
	return int64(n.low), n.large == nil && n.high == int64(n.low)>>63
}

// big returns a value that must not be changed.
func (n integer) big() *big.Int {
	if n.large != nil {
		return n.large
	}
	z := big.NewInt(n.high)
	return z.Lsh(z, 64).Add(z, new(big.Int).SetUint64(n.low))
}

func (n integer) isZero() bool { return n == integer{} }

func (n integer) sign() int {
	switch {
	case n.large != nil:
		return n.large.Sign()
	case n.high < 0:
		return -1
	case n.isZero():
		return 0
	}
	return 1
}

func (n integer) neg() integer {
	if n.large != nil {
		return integer{large: new(big.Int).Neg(n.large)}
	}
	high, low := negate(uint64(n.high), n.low)
	return integer{low: low, high: int64(high)}
}

func (n integer) abs() integer {
	if n.sign() < 0 {
		return n.neg()
	}
	return n
}

func (n integer) cmp(m integer) int {
	if n.large != nil || m.large != nil {
		return n.big().Cmp(m.big())
	}
	if n.high != m.high {
		return cmp.Compare(n.high, m.high)
	}
	return cmp.Compare(n.low, m.low)
}

func (n integer) add(m integer) integer {
	low, carry := bits.Add64(n.low, m.low, 0)
	high := n.high + m.high + int64(carry)
	overflows := (n.high^high)&(m.high^high) < 0 || high == -1<<63 && low == 0
	if overflows || n.large != nil || m.large != nil {
		return fromBig(new(big.Int).Add(n.big(), m.big()))
	}
	return integer{low: low, high: high}
}

func (n integer) mul(m integer) integer {
	if n.large == nil && m.large == nil {
		nHigh, nLow := n.magnitude()
		mHigh, mLow := m.magnitude()
		if mHigh != 0 {
			nHigh, nLow, mHigh, mLow = mHigh, mLow, nHigh, nLow
		}
		middle, low := bits.Mul64(nLow, mLow)
		top, high := bits.Mul64(nHigh, mLow)
		high, carry := bits.Add64(high, middle, 0)
		if mHigh|top|carry|high>>63 == 0 {
			return fromMagnitude(high, low, n.high^m.high < 0)
		}
	}
	return fromBig(new(big.Int).Mul(n.big(), m.big()))
}

// shift returns n × 10^places.
func (n integer) shift(places int) integer {
	if places == 0 || n.isZero() {
		return n
	}
	return n.mul(powerOfTen(places))
}

// quoRem divides toward zero, so the remainder has n's sign. m must not be zero.
func (n integer) quoRem(m integer) (quotient, remainder integer) {
	if n.large != nil || m.large != nil {
		q, r := new(big.Int).QuoRem(n.big(), m.big(), new(big.Int))
		return fromBig(q), fromBig(r)
	}
	high, low := n.magnitude()
	mHigh, mLow := m.magnitude()
	negative := n.high^m.high < 0
	if mHigh == 0 {
		var top uint64
		if high >= mLow {
			top, high = high/mLow, high%mLow
		}
		bottom, rest := bits.Div64(high, low, mLow)
		return fromMagnitude(top, bottom, negative), fromMagnitude(0, rest, n.high < 0)
	}
	// The quotient fits in a word. Dividing by m's top 64 bits, rounded down, gives
	// it or one more; start from one less than that, and count up.
	dropped := uint(bits.Len64(mHigh))
	estimate, _ := bits.Div64(high, low, mHigh<<(64-dropped)|mLow>>dropped)
	count := max(estimate>>dropped, 1) - 1
	divisor := m.abs()
	remainder = n.abs().add(divisor.mul(integer{low: count}).neg())
	for remainder.cmp(divisor) >= 0 {
		count++
		remainder = remainder.add(divisor.neg())
	}
	if n.high < 0 {
		remainder = remainder.neg()
	}
	return fromMagnitude(0, count, negative), remainder
}

func (n integer) bitLen() int {
	if n.large != nil {
		return n.large.BitLen()
	}
	high, low := n.magnitude()
	if high != 0 {
		return 64 + bits.Len64(high)
	}
	return bits.Len64(low)
}

// digits counts n's decimal digits. Zero has none.
func (n integer) digits() int {
	const log10Of2 = 0.30102999566398120
	count := int(float64(n.bitLen()) * log10Of2) // that many, or one more
	if n.abs().cmp(powerOfTen(count)) >= 0 {
		count++
	}
	return count
}

// appendDigits appends n's magnitude.
func (n integer) appendDigits(dst []byte) []byte {
	if n.large != nil {
		return append(dst, n.abs().large.String()...)
	}
	high, low := n.magnitude()
	if high == 0 {
		return strconv.AppendUint(dst, low, 10)
	}
	top, bottom := bits.Div64(high, low, powersOfTen[wordDigits].low)
	var scratch [wordDigits]byte
	last := strconv.AppendUint(scratch[:0], bottom, 10)
	dst = strconv.AppendUint(dst, top, 10)
	return append(appendZeros(dst, wordDigits-len(last)), last...)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}
