package eventtime

import (
	"bytes"
	"errors"
	"slices"
	"time"
)

// InText returns the instant that text spells, in any shape but an epoch
// number. Text that is no time gives neither ok nor an error, and allocates nothing.
// The error is for a time that cannot be placed, such as 01/02/2024.
func InText(text []byte, zone *time.Location) (t time.Time, ok bool, err error) {
	if !CouldBeTime(text) {
		return t, false, nil
	}
	text = trimBlanks(text)
	r := reader{rest: text, month: 1, day: 1}
	err = r.readAnyShape(orderUnknown)
	if err == nil && r.exists() {
		reading, err := r.instant(zone)
		return reading.Time, err == nil, err
	}
	// With a short year, only slashes tell a date from a code or a version.
	couldBeDate := errors.Is(err, errDateOrder) || bytes.IndexByte(text, '/') > 0
	if couldBeDate && (isTime(text, dayFirst) || isTime(text, monthFirst)) {
		return t, false, errDateOrder
	}
	return t, false, nil
}

// CouldBeTime is a quick test that every time passes, in quotes or not, and most words fail.
func CouldBeTime(text []byte) bool {
	return len(text) >= len("1/2/24") && slices.ContainsFunc(text, isDigit)
}

func isTime(text []byte, order dateOrder) bool {
	r := reader{rest: text, month: 1, day: 1}
	return r.readAnyShape(order) == nil && r.exists()
}
