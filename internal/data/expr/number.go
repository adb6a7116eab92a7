package expr

import (
	"bytes"
	"math"
	"strconv"

	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

var numberFunctions = map[string]function{
	"abs":     {params: "n", call: abs},
	"ceil":    {params: "n", call: func(r *run, args []value) value { return r.round(args[0], 0, decimal.Ceiling) }},
	"floor":   {params: "n", call: func(r *run, args []value) value { return r.round(args[0], 0, decimal.Floor) }},
	"round":   {params: "ni", optional: 1, call: round},
	"div":     {params: "nn", call: div},
	"ipToInt": {params: "t", call: ipToInt},

	"number": {params: "t", call: func(r *run, args []value) value { return r.number(args[0]) }},
	"int":    {params: "t", call: func(r *run, args []value) value { return r.round(r.number(args[0]), 0, decimal.TowardZero) }},
	"float":  {params: "t", call: toFloat},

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
	if compareNumbers(args[0], integer(0)) < 0 {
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
	f, err := strconv.ParseFloat(string(text), 64)
	switch {
	case err != nil || bytes.ContainsAny(text, "xX_"):
		return r.failf("%.60q is not a number", text)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return null
	}
	d, err := decimal.Parse(bytes.TrimPrefix(text, []byte("+"))) // such as 007, +7 and .5
	if err != nil {
		return r.fail(err)
	}
	return r.newNumber(d)
}

func round(r *run, args []value) value {
	places := 0
	if len(args) > 1 {
		places = r.int(args[1])
	}
	return r.round(args[0], places, decimal.HalfAwayFromZero)
}

// round needs a number or null.
func (r *run) round(n value, places int, rounding decimal.Rounding) value {
	if n.kind == kindNull || n.isInteger() && places >= 0 {
		return n
	}
	r.spend(min(max(-places, 0), decimal.MaxPlaces) * nodeWork)
	return r.newNumber(r.decimal(n).Round(places, rounding))
}

// div divides toward zero, so that % gives what is left.
func div(r *run, args []value) value {
	dividend := r.decimal(args[0])
	divisor := r.decimal(args[1])
	if divisor.Sign() == 0 {
		return null
	}
	return r.newNumber(dividend.Div(divisor))
}
