package logical

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
)

// ParseInt reads a whole number, such as 42, 42.0 or 4.2e1, that fits in bits.
func ParseInt(value []byte, bits int) (int64, error) {
	magnitude, negative, err := parseWhole(value)
	limit := uint64(1) << (bits - 1)
	switch {
	case err != nil:
		return 0, err
	case negative && magnitude <= limit:
		return int64(-magnitude), nil
	case magnitude < limit:
		return int64(magnitude), nil
	}
	return 0, fmt.Errorf("%.40s does not fit in an integer of %d bits", value, bits)
}

// ParseUint is ParseInt for integers with no sign.
func ParseUint(value []byte, bits int) (uint64, error) {
	magnitude, negative, err := parseWhole(value)
	if err == nil && (negative && magnitude != 0 || magnitude>>bits != 0) {
		err = fmt.Errorf("%.40s does not fit in an unsigned integer of %d bits", value, bits)
	}
	return magnitude, err
}

func parseWhole(value []byte) (magnitude uint64, negative bool, err error) {
	d, err := ParseDecimal(value)
	if err != nil {
		return 0, false, err
	}
	var scratch [32]byte
	digits, ok := d.appendDigits(scratch[:0], 0)
	if !ok {
		return 0, false, Mismatch(value, "a whole number")
	}
	magnitude, err = strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return 0, false, fmt.Errorf("%.40s does not fit in an integer of 64 bits", value)
	}
	return magnitude, d.negative, nil
}

// AppendFloat appends the shortest number that reads back as f. What JSON has
// no number for becomes "NaN", "Infinity" or "-Infinity".
func AppendFloat(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// ParseFloat reads what AppendFloat writes.
func ParseFloat(value []byte, bits int) (float64, error) {
	switch string(value) {
	case `"NaN"`, `"Infinity"`, `"-Infinity"`:
		return strconv.ParseFloat(string(event.Text(value)), bits)
	}
	if !event.IsNumber(value) {
		return 0, Mismatch(value, "a number")
	}
	f, err := strconv.ParseFloat(string(value), bits)
	if err != nil {
		return 0, fmt.Errorf("%.40s does not fit in a float of %d bits", value, bits)
	}
	return f, nil
}

// ParseBool reads true or false.
func ParseBool(value []byte) (bool, error) {
	if value[0] != 't' && value[0] != 'f' {
		return false, Mismatch(value, "true or false")
	}
	return value[0] == 't', nil
}

var errNotText = errors.New("the text is not UTF-8")

// AppendString appends text, which must be UTF-8, as a string.
func AppendString(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errNotText
	}
	return event.AppendString(dst, text), nil
}

// AppendBase64 appends bytes as a string in base64.
func AppendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// AppendBytes appends the bytes that a string holds in base64.
func AppendBytes(dst, value []byte) ([]byte, error) {
	dst, err := base64.StdEncoding.AppendDecode(dst, event.Text(value))
	if err != nil || value[0] != '"' {
		return nil, Mismatch(value, "bytes in base64")
	}
	return dst, nil
}
