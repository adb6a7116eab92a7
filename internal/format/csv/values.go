package csv

import (
	"bytes"
	"fmt"

	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// This file turns one cell into a JSON value.

// fit says how a cell suits its column.
type fit uint8

const (
	fitting         fit = iota
	mismatchWarning     // it is left as text
	ambiguous           // it has no value until decimal is set
)

// appendValue appends a cell as its column's type, or as text if it does not fit.
func (d *decoder) appendValue(dst []byte, col *column, c cell) ([]byte, fit) {
	keepsQuoted := c.quoted && col.read != readNumber && col.read != readBoolean
	switch {
	case isAmong(c.text, d.nulls) && (!keepsQuoted || !d.bareNulls || len(c.text) == 0):
		return append(dst, "null"...), fitting
	case len(c.text) == 0 && !keepsQuoted:
		return append(dst, "null"...), fitting
	case col.read == readText || len(c.text) == 0:
		return appendString(dst, c), fitting
	case col.read == readBoolean:
		if value := columns.BooleanOf(c.text); value != "" {
			return append(dst, value...), fitting
		}
	case d.isStoredNumber(c):
		return append(dst, c.text...), fitting
	case col.codes && event.IsCodeLike(c.text) && !d.mayMarkThousands(col, c.text):
		return appendString(dst, c), fitting
	default:
		if number, fit := d.appendNumber(dst, col, c.text); fit != mismatchWarning {
			return number, fit
		}
	}
	return appendWord(dst, col, c)
}

// appendWord appends a cell that is not of its column's type, or whose column has none yet.
func appendWord(dst []byte, col *column, c cell) ([]byte, fit) {
	word := bytes.TrimSpace(c.text)
	typed := col.read == readNumber || col.read == readBoolean
	switch {
	case typed && columns.IsMissing(word), col.read == readAny && columns.IsAlwaysMissing(word):
		return append(dst, "null"...), fitting
	case typed:
		return appendString(dst, c), mismatchWarning
	case columns.IsTrueOrFalse(word):
		return append(dst, columns.BooleanOf(word)...), fitting
	}
	return appendString(dst, c), fitting
}

// mayMarkThousands reports whether the point in a plain number may be no decimal one.
func (d *decoder) mayMarkThousands(col *column, number []byte) bool {
	return (col.decimal == ',' || col.decimal == 0 && d.doubtful) && columns.NotationOf(number) == columns.TwoReadings
}

func (d *decoder) appendNumber(dst []byte, col *column, text []byte) ([]byte, fit) {
	pointIsSure := col.decimal == '.' || col.decimal == 0 && !d.doubtful
	if event.IsNumber(text) && (pointIsSure || bytes.IndexByte(text, '.') < 0) {
		return append(dst, text...), fitting
	}
	var room [64]byte
	if col.declared {
		text = columns.AppendPrice(room[:0], text)
	} else if col.read == readNumber && !columns.LosesDigits(bytes.TrimSpace(text)) {
		text = columns.AppendTidied(room[:0], text)
	}
	decimal := col.decimal
	if decimal == 0 {
		notation := columns.NotationOf(text)
		switch {
		case notation == columns.TwoReadings && bytes.IndexByte(text, ',') >= 0:
			return dst, mismatchWarning
		case notation == columns.TwoReadings && d.doubtful:
			return dst, ambiguous
		case notation == columns.CommaMark && d.doubtful && d.Delimiter == ';':
			decimal = ','
		default:
			decimal = '.'
		}
	}
	if number, ok := columns.AppendNumber(dst, text, decimal); ok {
		return number, fitting
	}
	return dst, mismatchWarning
}

func appendString(dst []byte, c cell) []byte {
	if c.escape == 0 {
		return event.AppendString(dst, c.text)
	}
	var room [256]byte
	return event.AppendString(dst, c.appendText(room[:0]))
}

func (col *column) mismatchWarning(at event.Place, c cell) source.Warning {
	problem, advice := "is not a number", "list it in nulls if it means nothing, or set types if the column is text"
	switch {
	case col.read == readBoolean:
		problem = "is not true or false"
	case col.decimal == 0 && columns.NotationOf(c.text) != columns.NotNumber:
		problem, advice = "is not a plain number", `set decimal to "." or "," to read it as one, or types if the column is text`
	}
	return source.Warning{
		Topic:   "type of " + col.name,
		Message: fmt.Sprintf("%s: %.60q in column %q %s, so it stays text; %s", at, c.String(), col.name, problem, advice),
	}
}
