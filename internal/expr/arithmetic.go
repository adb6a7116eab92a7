package expr

import (
	"math"
	"math/big"
	"math/bits"
)

// Integers stay exact: where 64 bits overflow, arithmetic goes on in math/big.
const mostDigits = 1000

func (r *run) add(a, b value) value {
	switch {
	case a.kind == kindInt && b.kind == kindInt:
		if sum := a.bits + b.bits; (sum > a.bits) == (b.bits > 0) {
			return integer(sum)
		}
	case a.kind == kindText && b.kind == kindText:
		return r.keep(append(append(r.arena.Tail(), a.raw[:len(a.raw)-1]...), b.raw[1:]...))
	case a.kind == kindDuration && b.kind == kindDuration:
		return duration(a.float() + b.float())
	case a.kind == kindDuration && b.kind != kindNull:
		return r.shift(b, a.float())
	case b.kind == kindDuration && a.kind != kindNull:
		return r.shift(a, b.float())
	}
	switch {
	case !r.numbers("+", a, b):
		return null
	case a.isInteger() && b.isInteger():
		return r.exactly((*big.Int).Add, a, b)
	}
	return float(a.float() + b.float())
}

func (r *run) subtract(a, b value) value {
	switch {
	case a.kind == kindInt && b.kind == kindInt:
		if difference := a.bits - b.bits; (difference < a.bits) == (b.bits > 0) {
			return integer(difference)
		}
	case b.kind == kindDuration:
		return r.add(a, duration(-b.float()))
	case (a.kind == kindTime || a.kind == kindText) && (b.kind == kindTime || b.kind == kindText):
		return elapsed(r.time(b), r.time(a))
	}
	switch {
	case !r.numbers("-", a, b):
		return null
	case a.isInteger() && b.isInteger():
		return r.exactly((*big.Int).Sub, a, b)
	}
	return float(a.float() - b.float())
}

func (r *run) multiply(a, b value) value {
	switch {
	case !r.numbers("*", a, b):
		return null
	case a.kind == kindInt && b.kind == kindInt && magnitude(a.bits)+magnitude(b.bits) < 64:
		return integer(a.bits * b.bits)
	case a.isInteger() && b.isInteger():
		return r.exactly((*big.Int).Mul, a, b)
	case a.kind == kindDuration || b.kind == kindDuration:
		return duration(a.float() * b.float())
	}
	return float(a.float() * b.float())
}

// magnitude returns how many bits n has without its sign.
func magnitude(n int64) int { return bits.Len64(uint64(max(n, -n))) }

func (r *run) divide(a, b value) value {
	switch {
	case !r.numbers("/", a, b) || b.float() == 0:
		return null
	case a.kind == kindInt && b.kind == kindInt && a.bits != math.MinInt64:
		if a.bits%b.bits == 0 {
			return integer(a.bits / b.bits)
		}
	case a.isInteger() && b.isInteger():
		if r.modulo(a, b).float() == 0 {
			return r.exactly((*big.Int).Quo, a, b)
		}
	case a.kind == kindDuration && b.kind != kindDuration:
		return duration(a.float() / b.float())
	}
	return float(a.float() / b.float())
}

func (r *run) modulo(a, b value) value {
	switch {
	case !r.numbers("%", a, b) || b.float() == 0:
		return null
	case a.kind == kindInt && b.kind == kindInt:
		return integer(a.bits % b.bits)
	case a.isInteger() && b.isInteger():
		return r.exactly((*big.Int).Rem, a, b)
	}
	return float(math.Mod(a.float(), b.float()))
}

func (r *run) power(a, b value) value {
	if !r.numbers("**", a, b) {
		return null
	}
	result := math.Pow(a.float(), b.float())
	switch {
	case !a.isInteger() || b.kind != kindInt || b.bits < 0 || math.IsInf(result, 0):
		return float(result)
	case math.Abs(result) < 1<<53 && b.bits < 1<<53:
		return integer(int64(math.Round(result)))
	}
	return r.exactly(func(z, x, y *big.Int) *big.Int { return z.Exp(x, y, nil) }, a, b)
}

func (r *run) negate(v value) value {
	if v.kind != kindNull && !v.isNumber() {
		return r.failf("cannot negate %s", v.kind)
	}
	return r.multiply(v, integer(-1))
}

// numbers reports whether both are numbers. If not, that is an error unless one is null.
func (r *run) numbers(operator string, a, b value) bool {
	if a.isNumber() && b.isNumber() {
		return true
	}
	if neitherNull(a, b) {
		hint := conversionHint(a, b)
		if a.kind == kindTime || b.kind == kindTime {
			hint = `; use duration("1h") for a length of time and date() for an epoch number`
		}
		r.failf("cannot compute %s %s %s%s", a.kind, operator, b.kind, hint)
	}
	return false
}

func (r *run) exactly(operation func(z, x, y *big.Int) *big.Int, a, b value) value {
	if max(len(a.raw), len(b.raw)) > mostDigits {
		return r.failf("cannot compute with an integer of more than %d digits", mostDigits)
	}
	z := operation(new(big.Int), a.big(), b.big())
	if z.IsInt64() {
		return integer(z.Int64())
	}
	return r.keep(z.Append(r.arena.Tail(), 10))
}

// big needs an integer.
func (v value) big() *big.Int {
	n := big.NewInt(v.bits)
	if v.kind == kindBig {
		n.SetString(string(v.raw), 10)
	}
	return n
}
