// Package compare orders texts by what they spell, for expressions and aggregates
// alike. Databases send decimals as text, and JSON has no other way to hold a time.
package compare

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// Kind is what a text spells.
type Kind uint8

// The kinds, in the order in which they sort.
const (
	Number Kind = iota
	Time
	// Unplaced is a time whose instant cannot be told, such as 01/02/2024.
	Unplaced
	Word
)

// Text is a text that has been read for comparing.
type Text struct {
	Kind Kind
	Time time.Time // of a Time, in UTC

	err     error // why it is Unplaced
	text    []byte
	padding int // how many zeros come before a Number
}

// Read reads text, and keeps it. A time with no offset is in zone.
func Read(text []byte, zone *time.Location) Text {
	padding := 0
	for padding+1 < len(text) && text[padding] == '0' && text[padding+1]-'0' <= 9 {
		padding++
	}
	if event.IsNumber(text[padding:]) {
		return Text{Kind: Number, text: text, padding: padding}
	}
	t, ok, err := eventtime.InText(text, zone)
	switch {
	case ok:
		return Text{Kind: Time, Time: t, text: text}
	case err != nil:
		return Text{Kind: Unplaced, err: err, text: text}
	}
	return Text{Kind: Word, text: text}
}

// IsTime reports whether the text spells a time, be it Unplaced.
func (t Text) IsTime() bool { return t.Kind == Time || t.Kind == Unplaced }

var (
	// dressedAmount matches $900, 12.5 %, 1,000.50 and 9,5, whose bytes are not in the order of their values.
	dressedAmount = regexp.MustCompile(`^-?(\p{Sc} ?-?\d[\d.,]*|\d[\d.,]* ?[\p{Sc}%]|\d{1,3}(,\d{3})+(\.\d+)?|\d+(\.\d{3})*,\d+)$`)
	twelveHours   = regexp.MustCompile(`^\d\d?(:\d\d){1,2} ?[AaPp][Mm]$`)

	errAmount = errors.New("it is an amount that is not a plain number; in a CSV file set types and decimal, or else take the marks out with replace()")
	errClock  = errors.New("it is a time of day with no date; read it as in date('2024-01-01 ' + x)")
)

// Doubt says why the place that Order gives the text cannot be trusted, or is nil.
func (t Text) Doubt() error {
	switch {
	case t.Kind != Word:
		return t.err
	case len(t.text) == 0 || t.text[0] >= 'A' && t.text[0] <= 'z':
		return nil // most words, without the cost of a pattern
	case dressedAmount.Match(t.text):
		return errAmount
	case twelveHours.Match(t.text):
		return errClock
	}
	return nil
}

// Order is a total order: by kind, and then numbers by value, times by instant and
// the rest by their bytes, with 9:30 as 09:30. 007 is not 7, but comes just before it.
func Order(a, b Text) int {
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Kind == Number:
		return cmp.Or(event.CompareNumbers(a.text[a.padding:], b.text[b.padding:]), cmp.Compare(b.padding, a.padding))
	case a.Kind == Time:
		return a.Time.Compare(b.Time)
	}
	var x, y [16]byte
	return bytes.Compare(padHour(x[:0], a.text), padHour(y[:0], b.text))
}

// padHour returns text, with a zero before it if it starts with an hour of one digit.
func padHour(room, text []byte) []byte {
	if len(text) < len("9:30") || text[0]-'0' > 9 || text[1] != ':' {
		return text
	}
	return append(append(room, '0'), text...)
}

// IsGap reports whether a JSON value is the text that stands for a float that JSON
// has no number for. Where a number is wanted, it counts as null.
func IsGap(value []byte) bool {
	switch string(value) {
	case `"NaN"`, `"Infinity"`, `"-Infinity"`:
		return true
	}
	return false
}
