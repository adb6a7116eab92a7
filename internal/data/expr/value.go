package expr

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"

	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

type kind uint8

const (
	kindNull     kind = iota
	kindBool          // bits is 0 or 1
	kindInt           // bits
	kindDecimal       // bits / 10^nano
	kindLong          // any other exact number, in raw
	kindFloat         // bits, as in math.Float64bits
	kindDuration      // seconds, held as a kindFloat is, that may be added to a time
	kindTime          // bits seconds and nano nanoseconds since the epoch
	kindText
	kindArray
	kindObject
)

var kindNames = [...]string{
	"null", "a boolean", "a number", "a number", "a number", "a number", "a duration", "a time", "text", "an array", "an object",
}

func (k kind) String() string { return kindNames[k] }

// isShort reports whether a value of this kind is the number bits / 10^nano.
func (k kind) isShort() bool { return k == kindInt || k == kindDecimal }

// value is what an expression computes. It is passed by value, so that nothing
// is boxed.
type value struct {
	// raw is the JSON text. Only text, arrays, objects and kindLong must have it.
	raw  []byte
	bits int64
	nano int32
	kind kind
	// local marks a time that was written with no offset. It keeps the clock that it was read by.
	local bool
}

var null value

func boolean(b bool) value {
	if b {
		return value{kind: kindBool, bits: 1}
	}
	return value{kind: kindBool}
}

func integer(n int64) value { return value{kind: kindInt, bits: n} }

// maxShortScale keeps any two short numbers comparable without allocation.
const maxShortScale = 18

// short returns coefficient / 10^scale.
func short(coefficient int64, scale int) value {
	if scale == 0 {
		return integer(coefficient)
	}
	return value{kind: kindDecimal, bits: coefficient, nano: int32(scale)}
}

// float returns null for what JSON cannot hold.
func float(f float64) value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return null
	}
	if f == 0 {
		return value{kind: kindFloat} // without its sign
	}
	return value{kind: kindFloat, bits: int64(math.Float64bits(f))}
}

func duration(seconds float64) value {
	v := float(seconds)
	if v.kind != kindNull {
		v.kind = kindDuration
	}
	return v
}

func instant(t time.Time) value {
	return value{kind: kindTime, bits: t.Unix(), nano: int32(t.Nanosecond())}
}

// fromJSON wraps a valid JSON value, or nil for an absent one.
func fromJSON(raw []byte) value {
	if len(raw) == 0 {
		return null
	}
	switch raw[0] {
	case 'n':
		return null
	case 't', 'f':
		return boolean(raw[0] == 't')
	case '"':
		return value{kind: kindText, raw: raw}
	case '[':
		return value{kind: kindArray, raw: raw}
	case '{':
		return value{kind: kindObject, raw: raw}
	}
	return parseNumber(raw)
}

func parseNumber(raw []byte) value {
	coefficient, scale, ok := decimal.ParseShort(raw)
	if !ok {
		coefficient, ok = parseInt64(raw)
	}
	if !ok {
		return value{kind: kindLong, raw: raw}
	}
	if scale == 0 {
		return value{kind: kindInt, raw: raw, bits: coefficient}
	}
	return value{kind: kindDecimal, raw: raw, bits: coefficient, nano: int32(scale)}
}

// parseInt64 reads the integers that are too long for decimal.ParseShort but still fit,
// such as times in nanoseconds.
func parseInt64(raw []byte) (n int64, ok bool) {
	if len(raw) > len("-9223372036854775808") || !isWrittenWhole(raw) {
		return 0, false
	}
	d, _ := decimal.Parse(raw) // too short to be out of range
	return d.Coefficient()
}

func isWrittenWhole(number []byte) bool {
	return !slices.ContainsFunc(number, func(c byte) bool { return c == '.' || c > '9' })
}

func (v value) isNumber() bool { return kindInt <= v.kind && v.kind <= kindDuration }
func (v value) isInteger() bool {
	return v.kind == kindInt || v.kind == kindLong && isWrittenWhole(v.raw)
}
func (v value) isTimeOrText() bool { return v.kind == kindTime || v.kind == kindText }
func (v value) time() time.Time    { return time.Unix(v.bits, int64(v.nano)).UTC() }

// short needs a kindInt or a kindDecimal.
func (v value) short() decimal.Decimal { return decimal.New(v.bits, int(v.nano)) }

// float needs a number.
func (v value) float() float64 {
	switch v.kind {
	case kindInt:
		return float64(v.bits)
	case kindDecimal:
		return v.short().Float64()
	case kindLong:
		f, _ := strconv.ParseFloat(string(v.raw), 64) // out of range is infinity, which orders rightly
		return f
	}
	return math.Float64frombits(uint64(v.bits))
}

func (v value) appendJSON(dst []byte) []byte {
	if v.raw != nil {
		return append(dst, v.raw...)
	}
	switch v.kind {
	case kindBool:
		return strconv.AppendBool(dst, v.bits != 0)
	case kindInt:
		return strconv.AppendInt(dst, v.bits, 10)
	case kindDecimal:
		return v.short().Append(dst)
	case kindFloat, kindDuration:
		format := byte('f')
		if size := math.Abs(v.float()); size != 0 && size < 1e-6 || size >= 1e21 {
			format = 'e'
		}
		return strconv.AppendFloat(dst, v.float(), format, -1, 64)
	case kindTime:
		return append(v.time().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
	}
	return append(dst, event.Null...)
}

func hasEscape(text []byte) bool { return bytes.IndexByte(text, '\\') >= 0 }
