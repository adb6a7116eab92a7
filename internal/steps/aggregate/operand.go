package aggregate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/compare"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// skips reports whether a value is null, or a gap where the function wants numbers.
func (f Function) skips(value []byte) bool {
	return event.IsNull(value) || value[0] == '"' && f.wantsNumbers() && compare.IsGap(value)
}

// appendOperand appends what the function keeps of a value that it does not skip: nothing
// for count, a stored decimal for arithmetic, a key for distinct, and as a rule otherwise
// the value itself. by is what top and bottom rank it by.
func (a *Aggregate) appendOperand(dst, value, by []byte) ([]byte, error) {
	switch a.Function {
	case Count:
		return dst, nil
	case Sum, Mean, Stddev:
		d, err := a.number(value)
		return appendDecimal(dst, d), err
	case Min, Max:
		value = countTruth(value)
		return append(dst, value...), a.checkOrder(value)
	case Distinct:
		return appendIdentity(dst, value), nil
	case ApproxDistinct:
		identified := appendIdentity(dst, value)
		return binary.BigEndian.AppendUint64(dst, xxh3.Hash(identified[len(dst):])), nil
	case Top, Bottom:
		by = countTruth(by)
		return appendRanked(dst, max(a.N, 1), by, value), a.checkOrder(by)
	case Percentile:
		d, err := a.number(value)
		return binary.AppendVarint(dst, binOf(d)), err
	case DecayingCount:
		return appendDecaying(dst, a.HalfLife), nil
	case DecayingSum, DecayingMean:
		d, err := a.number(value)
		f := d.Float64()
		if math.IsInf(f, 0) {
			err = fmt.Errorf("half_life works in 64-bit floats, and %.60s is too large for one", value)
		}
		return binary.LittleEndian.AppendUint64(appendDecaying(dst, a.HalfLife), math.Float64bits(f)), err
	case First, Last, List:
	}
	return append(dst, value...), nil
}

var one, zero = []byte("1"), []byte("0")

// countTruth returns 1 for true, 0 for false, and any other value as it is.
func countTruth(value []byte) []byte {
	switch value[0] {
	case 't':
		return one
	case 'f':
		return zero
	}
	return value
}

func (a *Aggregate) number(value []byte) (decimal.Decimal, error) {
	number := value
	if first := value[0]; first == '"' || first > '9' {
		number = event.Text(countTruth(value)) // databases send decimals as text
		if !event.IsNumber(number) {
			return decimal.Decimal{}, fmt.Errorf("%s needs numbers, and this is %s: %.60s", a.Fn, event.KindOf(value), value)
		}
	}
	d, err := decimal.Parse(number)
	if err != nil {
		return decimal.Decimal{}, fmt.Errorf("%s cannot take %.60s: %w", a.Fn, value, err)
	}
	return d, nil
}

func (a *Aggregate) checkOrder(value []byte) error {
	if value[0] > '9' {
		return fmt.Errorf("%s needs numbers or text, and this is %s", a.Fn, event.KindOf(value))
	}
	if value[0] != '"' {
		return nil
	}
	if err := compare.Read(event.Text(value), a.zone).Doubt(); err != nil {
		return fmt.Errorf("%s cannot order %.60s: %w", a.Fn, value, err)
	}
	return nil
}

// appendIdentity appends what equal values have in common.
func appendIdentity(dst, value []byte) []byte {
	if key, ok := event.AppendKey(dst, value, 0); ok {
		return key
	}
	return append(append(dst, 0xFF), value...) // no text starts so
}

// SameOperand reports whether two operands are one value, however each is spelt.
func (f Function) SameOperand(a, b []byte) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return bytes.Equal(a, b) || bytes.Equal(f.spell(a), f.spell(b))
}

// spell returns an operand as a key.
func (f Function) spell(operand []byte) []byte {
	switch f {
	case Sum, Mean, Stddev:
		d, _ := cutDecimal(operand)
		return appendKeyPart(nil, d.Append(nil))
	case Min, Max, First, Last, List:
		return appendKeyPart(nil, operand)
	case Top, Bottom:
		_, by, value := cutRanked(operand)
		return appendKeyPart(appendKeyPart(nil, by), value)
	}
	return operand
}

func appendKeyPart(dst, value []byte) []byte {
	if key, ok := event.AppendKeyPart(dst, value, 0); ok {
		return key
	}
	return append(dst, value...)
}
