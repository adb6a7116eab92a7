package aggregate

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// With a half-life, an operand is that in nanoseconds and then, but for count, the number as
// a 64-bit float. It is weighed by 2^(its time / half-life), which depends on no other
// event. Only a result is brought back to the time that it is for.

func appendDecaying(dst []byte, halfLife time.Duration) []byte {
	return binary.AppendUvarint(dst, uint64(halfLife))
}

// weight is 2^(whole + a fraction), whose exponent is far beyond that of a float.
type weight struct {
	whole  int64
	factor float64 // 2^fraction
}

func weightAt(at event.Time, halfLife time.Duration) weight {
	period := max(int64(halfLife), int64(time.Microsecond))
	whole, excess := int64(at)/period, int64(at)%period
	if excess < 0 {
		whole--
		excess += period
	}
	return weight{whole, math.Exp2(float64(excess) / float64(period))}
}

// decay is the weighed sums of a count, a sum or a mean.
type decay struct{ values, weights accumulator }

// add takes an operand in, or out again if sign is -1.
func (d *decay) add(f Function, at event.Time, operand []byte, sign int64) {
	halfLife, rest := wire.CutUvarint(operand)
	w := weightAt(at, time.Duration(halfLife))
	if f != DecayingSum {
		d.weights.add(1, w, sign)
	}
	if len(rest) == wire.Int64Bytes {
		d.values.add(math.Float64frombits(binary.LittleEndian.Uint64(rest)), w, sign)
	}
}

// isStale reports that what has been taken out leaves the sums in doubt.
func (d *decay) isStale() bool { return d.values.stale || d.weights.stale }

func (d *decay) merge(stored []byte) (rest []byte) { return d.weights.merge(d.values.merge(stored)) }

func (d *decay) appendStored(dst []byte) []byte {
	return d.weights.appendStored(d.values.appendStored(dst))
}

// appendJSON appends the result as of a time.
func (d *decay) appendJSON(dst []byte, f Function, halfLife time.Duration, at event.Time) []byte {
	dividend, divisor := d.values.total(), weightAt(at, halfLife)
	switch f {
	case DecayingCount:
		dividend = d.weights.total()
	case DecayingMean:
		divisor = d.weights.total()
	}
	const beyondFloats = 4096
	exponent := min(max(dividend.whole-divisor.whole, -beyondFloats), beyondFloats)
	return appendFloat(dst, withoutNoise(math.Ldexp(dividend.factor/divisor.factor, int(exponent))))
}

// withoutNoise rounds off the error of weighing, so that one event of 10 gives 10.
func withoutNoise(f float64) float64 {
	const digits = 14
	if f == 0 {
		return 0 // with no sign
	}
	var text [32]byte
	rounded, err := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], f, 'e', digits-1, 64)), 64)
	if err != nil {
		return f
	}
	return rounded
}

const (
	limbBits  = 24
	termLimbs = 4 // that the 53 bits of a float may touch
	keptLimbs = 7
)

// accumulator is a sum of floats that is the same however they are ordered and grouped.
//
// A term is cut, exactly, into limbs at fixed powers of two, and each limb is summed as an
// integer with no carry. Only the limbs nearest to the greatest term's are kept. What is
// dropped is thus the same whenever it is dropped, and is under 2^-120 of that term.
type accumulator struct {
	top     int64            // limb i counts units of 2^(limbBits × (top - i))
	leaders int64            // how many terms have that top; 0 if there is no term
	limbs   [keptLimbs]int64 // good for 2^39 terms
	stale   bool             // the last leader has been taken out
}

// add takes in the term value × w, or takes it out again if sign is -1.
func (a *accumulator) add(value float64, w weight, sign int64) {
	if value == 0 {
		return
	}
	fraction, exponent := math.Frexp(value)
	fraction, carried := math.Frexp(fraction * w.factor)
	mantissa := uint64(math.Abs(fraction) * (1 << 53))
	lowestBit := w.whole + int64(exponent+carried-53)
	shift := (lowestBit%limbBits + limbBits) % limbBits

	term := accumulator{top: (lowestBit-shift)/limbBits + termLimbs - 1, leaders: sign}
	if fraction < 0 {
		sign = -sign
	}
	const mask = 1<<limbBits - 1
	term.limbs[termLimbs-1] = sign * int64(mantissa<<shift&mask)
	mantissa >>= limbBits - shift
	for i := termLimbs - 2; i >= 0; i-- {
		term.limbs[i] = sign * int64(mantissa&mask)
		mantissa >>= limbBits
	}
	a.absorb(term)
	a.stale = a.stale || a.leaders == 0
}

func (a *accumulator) absorb(other accumulator) {
	if a.leaders == 0 || other.top > a.top {
		*a, other = other, *a
	}
	if other.leaders == 0 {
		return
	}
	lower := a.top - other.top
	if lower == 0 {
		a.leaders += other.leaders
	}
	for i := lower; i < keptLimbs && lower >= 0; i++ {
		a.limbs[i] += other.limbs[i-lower]
	}
}

func (a *accumulator) total() weight {
	var sum float64
	for _, limb := range a.limbs {
		sum = sum*(1<<limbBits) + float64(limb)
	}
	return weight{whole: (a.top - keptLimbs + 1) * limbBits, factor: sum}
}

func (a *accumulator) merge(stored []byte) (rest []byte) {
	var other accumulator
	other.leaders, rest = wire.CutVarint(stored)
	if other.leaders == 0 {
		return rest
	}
	other.top, rest = wire.CutVarint(rest)
	for i := range other.limbs {
		other.limbs[i], rest = wire.CutVarint(rest)
	}
	a.absorb(other)
	return rest
}

func (a *accumulator) appendStored(dst []byte) []byte {
	dst = binary.AppendVarint(dst, a.leaders)
	if a.leaders == 0 {
		return dst
	}
	dst = binary.AppendVarint(dst, a.top)
	for _, limb := range a.limbs {
		dst = binary.AppendVarint(dst, limb)
	}
	return dst
}
