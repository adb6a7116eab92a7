package expr

import (
	"bytes"
	"math"
	"math/bits"

	"example.com/garnish/internal/data/compare"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// operation is arithmetic on two numbers. It is exact unless one of them is a float.
type operation struct {
	symbol  string
	exact   func(a, b decimal.Decimal) decimal.Decimal
	float   func(a, b float64) float64
	divides bool
}

var (
	addition       = &operation{symbol: "+", exact: decimal.Decimal.Add, float: func(a, b float64) float64 { return a + b }}
	subtraction    = &operation{symbol: "-", exact: decimal.Decimal.Sub, float: func(a, b float64) float64 { return a - b }}
	multiplication = &operation{symbol: "*", exact: decimal.Decimal.Mul, float: func(a, b float64) float64 { return a * b }}
	division       = &operation{symbol: "/", exact: decimal.Decimal.Quo, float: func(a, b float64) float64 { return a / b }, divides: true}
	remainder      = &operation{symbol: "%", exact: decimal.Decimal.Rem, float: math.Mod, divides: true}
)

// compute gives null for a division by zero.
func (r *run) compute(op *operation, a, b value) value {
	if a.kind.isShort() && b.kind.isShort() && b.bits != 0 {
		return r.newNumber(op.exact(decimal.New(a.bits, int(a.nano)), decimal.New(b.bits, int(b.nano))))
	}
	a, b, ok := r.numbers(op.symbol, a, b)
	if !ok {
		return null
	}
	if a.kind == kindFloat || b.kind == kindFloat {
		return float(op.float(a.float(), b.float()))
	}
	x := r.decimal(a)
	y := r.decimal(b)
	if r.err != nil || op.divides && y.Sign() == 0 {
		return null
	}
	return r.newNumber(op.exact(x, y))
}

func (r *run) add(a, b value) value {
	switch {
	case a.kind == kindInt && b.kind == kindInt:
		if sum := a.bits + b.bits; (sum > a.bits) == (b.bits > 0) {
			return integer(sum)
		}
	case a.kind == kindText && b.kind == kindText:
		return r.concatenate(a, b)
	case a.kind == kindDuration && b.kind == kindDuration:
		return asDuration(r.compute(addition, a, b))
	case a.kind == kindDuration && b.kind != kindNull:
		return r.shift(b, a.float())
	case b.kind == kindDuration && a.kind != kindNull:
		return r.shift(a, b.float())
	}
	return r.compute(addition, a, b)
}

// concatenate refuses two texts that are plainly amounts, and takes two gaps for one.
func (r *run) concatenate(a, b value) value {
	if compare.IsGap(a.raw) && compare.IsGap(b.raw) {
		return null
	}
	areAmounts := spellsFraction(a) && spelledNumber(b).isNumber() || spellsFraction(b) && spelledNumber(a).isNumber()
	if areAmounts {
		return r.failf("+ would join the texts %.40s and %.40s; to add them write number(a) + number(b), and to join them join([a, b])", a.raw, b.raw)
	}
	return r.keep(append(append(r.arena.Tail(), a.raw[:len(a.raw)-1]...), b.raw[1:]...))
}

func spellsFraction(text value) bool {
	content := text.raw[1 : len(text.raw)-1]
	return event.IsNumber(content) && bytes.IndexByte(content, '.') >= 0
}

func (r *run) subtract(a, b value) value {
	switch {
	case a.kind == kindInt && b.kind == kindInt:
		if difference := a.bits - b.bits; (difference < a.bits) == (b.bits > 0) {
			return integer(difference)
		}
	case b.kind == kindDuration:
		return r.add(a, duration(-b.float()))
	case a.isTimeOrText() && b.isTimeOrText():
		x := spelledNumber(a)
		y := spelledNumber(b)
		if neitherNull(x, y) && (x.isTimeOrText() || y.isTimeOrText()) {
			return elapsed(r.time(b), r.time(a))
		}
	}
	return r.compute(subtraction, a, b)
}

func (r *run) multiply(a, b value) value {
	if a.kind.isShort() && b.kind.isShort() {
		scale := a.nano + b.nano
		if bitLen(a.bits)+bitLen(b.bits) < 64 && scale <= maxShortScale {
			return short(a.bits*b.bits, int(scale))
		}
	}
	product := r.compute(multiplication, a, b)
	if a.kind == kindDuration || b.kind == kindDuration {
		return asDuration(product)
	}
	return product
}

// bitLen returns how many bits n has without its sign.
func bitLen(n int64) int { return bits.Len64(uint64(max(n, -n))) }

func (r *run) divide(a, b value) value {
	quotient := r.compute(division, a, b)
	if a.kind == kindDuration && b.kind != kindDuration {
		return asDuration(quotient)
	}
	return quotient
}

func (r *run) modulo(a, b value) value { return r.compute(remainder, a, b) }

func asDuration(seconds value) value {
	if seconds.kind == kindNull {
		return null
	}
	return duration(seconds.float())
}

// power gives a float, except that an integer to a whole power stays exact.
func (r *run) power(a, b value) value {
	a, b, ok := r.numbers("**", a, b)
	if !ok {
		return null
	}
	nearest := math.Pow(a.float(), b.float())
	if !a.isInteger() || b.kind != kindInt || b.bits < 0 || math.IsInf(nearest, 0) {
		return float(nearest)
	}
	result := decimal.New(1, 0)
	base := r.decimal(a)
	for exponent := b.bits; exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			result = result.Mul(base)
		}
		if exponent > 1 {
			base = base.Mul(base)
		}
	}
	return r.newNumber(result)
}

func (r *run) negate(v value) value {
	v = spelledNumber(v)
	if v.kind != kindNull && !v.isNumber() {
		return r.failf("cannot negate %s", v.kind)
	}
	return r.multiply(v, integer(-1))
}

// numbers returns both operands as numbers. If one is none, that is an error
// unless one is null or a gap.
func (r *run) numbers(operator string, a, b value) (x, y value, ok bool) {
	x = spelledNumber(a)
	y = spelledNumber(b)
	if x.isNumber() && y.isNumber() {
		return x, y, true
	}
	if neitherNull(x, y) {
		hint := wordHint(x, y)
		switch {
		case x.kind == kindTime || y.kind == kindTime:
			hint = `; use duration("1h") for a length of time and date() for an epoch number`
		case operator == "+" && hint != "":
			hint += "; to join a number to text, wrap it in string()"
		}
		r.failf("cannot compute %s %s %s%s", a.kind, operator, b.kind, hint)
	}
	return x, y, false
}

// spelledNumber returns the number that a text spells as JSON would, null for a gap,
// and any other value as it is.
func spelledNumber(v value) value {
	if v.kind != kindText {
		return v
	}
	if text := event.Text(v.raw); event.IsNumber(text) {
		return parseNumber(text)
	}
	if compare.IsGap(v.raw) {
		return null
	}
	return v
}

// decimal needs a number. A float is the shortest decimal that reads back as it.
func (r *run) decimal(v value) decimal.Decimal {
	switch v.kind {
	case kindInt, kindDecimal:
		return v.short()
	case kindLong:
		d, err := decimal.Parse(v.raw)
		if err != nil {
			r.failf("cannot compute with %.40s: %w", v.raw, err)
		}
		r.spend(d.Size() * nodeWork)
		return d
	}
	return decimal.FromFloat(v.float())
}

func (r *run) newNumber(d decimal.Decimal) value {
	if coefficient, ok := d.Coefficient(); ok && d.Scale() <= maxShortScale {
		return short(coefficient, d.Scale())
	}
	return r.keep(d.Append(r.arena.Tail()))
}
