package sqlout

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"example.com/garnish/internal/data/event"
)

// maxWholeDigits is the most that a type with limited places has, in any database.
const maxWholeDigits = 1000

var (
	errNotNumber  = errors.New("it is not a number")
	errNotWhole   = errors.New("it is not a whole number; round it, or use a column that holds decimals")
	errOutOfRange = errors.New("it is out of range")
)

// notFinite is how sources spell the numbers that JSON lacks.
var notFinite = []string{"NaN", "Infinity", "-Infinity"}

// number takes a JSON number, or text that is one. What it has to write is appended to texts.
func (t *valueType) number(text, texts []byte) (_ value, _ []byte, err error) {
	start := len(texts)
	switch {
	case slices.Contains(notFinite, string(text)):
		return value{formText, text}, texts, nil
	case !event.IsNumber(text):
		return value{}, texts, errNotNumber
	case t.class == classFloat:
		texts, err = t.appendFloat(texts, text)
	case t.places == anyPlaces || hasAtMost(t.places, text):
		return value{formNumber, text}, texts, nil
	default:
		texts, err = t.appendExact(texts, text)
	}
	return value{formNumber, texts[start:]}, texts, err
}

// hasAtMost reports whether a number is written with no exponent, and with no more than so many places.
func hasAtMost(places int, number []byte) bool {
	_, fraction, _ := bytes.Cut(number, []byte("."))
	return len(fraction) <= places && !bytes.ContainsAny(number, "eE")
}

// appendExact writes a number with no exponent, and no zeros at the end of its decimals.
func (t *valueType) appendExact(dst, text []byte) ([]byte, error) {
	number := event.ParseScientific(nil, text)
	places := len(number.Digits) - number.Point
	switch {
	case number.Sign == 0:
		return append(dst, '0'), nil
	case places > t.places && t.places == 0:
		return dst, errNotWhole
	case places > t.places:
		return dst, fmt.Errorf("it would be rounded to %d decimals; round it yourself, or use a column that holds more", t.places)
	case number.Point > maxWholeDigits:
		return dst, errOutOfRange
	}
	if number.Sign < 0 {
		dst = append(dst, '-')
	}
	switch {
	case places <= 0:
		return append(append(dst, number.Digits...), bytes.Repeat(zero, -places)...), nil
	case number.Point <= 0:
		return fmt.Appendf(dst, "0.%s%s", bytes.Repeat(zero, -number.Point), number.Digits), nil
	}
	return fmt.Appendf(dst, "%s.%s", number.Digits[:number.Point], number.Digits[number.Point:]), nil
}

// appendFloat takes the nearest float to a fraction, since that is what such a column is for.
// But a whole number, which may be an ID, must stay what it is.
func (t *valueType) appendFloat(dst, text []byte) ([]byte, error) {
	float, err := strconv.ParseFloat(string(text), t.bits)
	if err != nil || float == 0 && event.CompareNumbers(text, zero) != 0 {
		return dst, errOutOfRange
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, float, 'g', -1, t.bits)
	isChanged := hasAtMost(0, text) && event.CompareNumbers(dst[start:], text) != 0
	if isChanged && strconv.FormatFloat(float, 'f', 0, t.bits) != string(text) {
		return dst, errLosesDigit
	}
	return dst, nil
}

func asInteger(number []byte) (int64, bool) {
	if !hasAtMost(0, number) {
		return 0, false
	}
	integer, err := strconv.ParseInt(string(number), 10, 64)
	return integer, err == nil
}

// asFloat reports false unless the float reads back as the same number.
func asFloat(number []byte) (float64, bool) {
	float, err := strconv.ParseFloat(string(number), 64)
	var scratch [32]byte
	return float, err == nil && event.CompareNumbers(strconv.AppendFloat(scratch[:0], float, 'g', -1, 64), number) == 0
}

// fitsMachine reports whether a number survives as an integer or a float of 64 bits.
func fitsMachine(number []byte) bool {
	if _, ok := asInteger(number); ok {
		return true
	}
	_, ok := asFloat(number)
	return ok
}
