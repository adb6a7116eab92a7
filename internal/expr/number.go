package expr

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"example.com/garnish/internal/event"
)

var numberFunctions = map[string]function{
	"abs":   {params: "n", call: abs},
	"ceil":  {params: "n", call: func(r *run, args []value) value { return r.whole(args[0], math.Ceil) }},
	"floor": {params: "n", call: func(r *run, args []value) value { return r.whole(args[0], math.Floor) }},
	"round": {params: "ni", optional: 1, call: round},
	"int":   {params: "t", call: func(r *run, args []value) value { return r.whole(r.number(args[0]), math.Trunc) }},
	"float": {params: "t", call: toFloat},
	"sqrt":  floatFunction(math.Sqrt),
	"exp":   floatFunction(math.Exp),
	"log":   floatFunction(math.Log),
	"log2":  floatFunction(math.Log2),
	"log10": floatFunction(math.Log10),
	"sin":   floatFunction(math.Sin),
	"cos":   floatFunction(math.Cos),
	"asin":  floatFunction(math.Asin),

	"bitand":  library("bitand", "ii", 0),
	"bitor":   library("bitor", "ii", 0),
	"bitxor":  library("bitxor", "ii", 0),
	"bitnand": library("bitnand", "ii", 0),
	"bitnot":  library("bitnot", "i", 0),
	"bitshl":  library("bitshl", "ii", 0),
	"bitshr":  library("bitshr", "ii", 0),
	"bitushr": library("bitushr", "ii", 0),
}

func floatFunction(f func(float64) float64) function {
	return function{params: "n", call: func(_ *run, args []value) value { return float(f(args[0].float())) }}
}

func abs(r *run, args []value) value {
	if args[0].float() < 0 {
		return r.negate(args[0])
	}
	return args[0]
}

func toFloat(r *run, args []value) value {
	if n := r.number(args[0]); n.kind != kindNull {
		return float(n.float())
	}
	return null
}

// number converts a single value. Blank text is null.
func (r *run) number(v value) value {
	switch {
	case v.isNumber():
		return v
	case v.kind == kindBool:
		return integer(v.bits)
	}
	text := bytes.TrimSpace(r.text(v))
	if len(text) == 0 || event.IsNumber(text) {
		return fromJSON(text)
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil { // such as 007 and +7
		return integer(n)
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || strings.ContainsAny(string(text), "xX_") {
		return r.failf("%.60q is not a number", text)
	}
	return float(f)
}

func (r *run) whole(n value, rounding func(float64) float64) value {
	if n.kind == kindNull || n.isInteger() {
		return n
	}
	f := rounding(n.float())
	switch {
	case math.IsInf(f, 0):
		return null
	case math.Abs(f) < 1<<53:
		return integer(int64(f))
	}
	return r.keep(strconv.AppendFloat(r.arena.Tail(), f, 'f', -1, 64))
}

// round rounds half away from zero. It works on the digits as they are
// written, since the float nearest to 1.005 lies below it.
func round(r *run, args []value) value {
	n, places := args[0], 0
	if len(args) > 1 {
		places = max(min(r.int(args[1]), mostBytes), -mostBytes)
	}
	if n.isInteger() && places >= 0 {
		return n
	}
	var scratch [48]byte
	digits := n.appendJSON(append(scratch[:0], '0')) // the zero takes a carry
	if bytes.ContainsAny(digits, "eE") {
		if math.IsInf(n.float(), 0) {
			return null
		}
		digits = strconv.AppendFloat(digits[:1], n.float(), 'f', -1, 64)
	}
	negative := digits[1] == '-'
	if negative {
		digits[1] = '0'
	}
	point := bytes.IndexByte(digits, '.')
	if point < 0 {
		point = len(digits)
	} else {
		digits = append(digits[:point], digits[point+1:]...)
	}
	roundDigits(digits, max(point+places, 0))

	whole, fraction := bytes.TrimLeft(digits[:point], "0"), bytes.TrimRight(digits[point:], "0")
	built := r.arena.Tail()
	if negative && len(whole)+len(fraction) > 0 {
		built = append(built, '-')
	}
	if built = append(built, whole...); len(whole) == 0 {
		built = append(built, '0')
	}
	if len(fraction) > 0 {
		built = append(append(built, '.'), fraction...)
	}
	return r.keep(built)
}

// roundDigits keeps count digits, of which the first is 0, and zeroes the rest.
func roundDigits(digits []byte, count int) {
	if count >= len(digits) {
		return
	}
	carry := digits[count] >= '5'
	for i := count; i < len(digits); i++ {
		digits[i] = '0'
	}
	for i := count - 1; carry; i-- {
		if carry = digits[i] == '9'; carry {
			digits[i] = '0'
		} else {
			digits[i]++
		}
	}
}
