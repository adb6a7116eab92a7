package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/source"
)

// decoder turns rows into JSON objects. It never changes once it is made.
type decoder struct {
	*Header
	columns   []column
	names     []string // of the columns that are not spare
	nulls     []string
	bareNulls bool
	dates     source.DateOrder
	// bulk is by how much chunks must shrink, since every record repeats the names.
	// It is 1 unless those are far longer than a row may be.
	bulk int
}

type column struct {
	name     string
	label    []byte // ,"name":
	read     reader
	decimal  byte // the decimal mark, if numbers may have thousands marks
	declared bool // the type was set, not judged
	spare    bool // it has no name and was empty, so it appears only where it is filled
}

// reader is a column's kind in a form that is quick to switch on.
type reader uint8

const (
	readText reader = iota
	readNumber
	readBoolean
	readAny
)

func newDecoder(config Config) *decoder {
	d := &decoder{Header: config.Header, nulls: config.Settings.Nulls, bareNulls: config.Types.BareNulls}
	family, labelBytes := config.Types.Families[d.family()], 0
	d.dates = dateOrders[family.Kinds[config.Settings.Time]]
	for i, name := range d.Names {
		judged, declared := cmp.Or(family.Kinds[name], kindEmpty), declaredType(config.Settings, name)
		c := column{name: name, label: append(event.AppendString([]byte{','}, name), ':'), declared: declared != ""}
		switch cmp.Or(declared, judged) {
		case kindText, kindMarked, kindDayFirst, kindMonthFirst:
			c.read = readText
		case kindBoolean:
			c.read = readBoolean
		case kindEmpty:
			c.read = readAny
		default:
			c.read = readNumber
		}
		switch decimal := family.decimal(config.Settings.Decimal); {
		case judged == kindComma:
			c.decimal = ','
		case judged == kindPoint:
			c.decimal = '.'
		case judged != kindNumber && decimal != "":
			c.decimal = decimal[0]
		}
		if _, unnamed := slices.BinarySearch(d.Unnamed, i); unnamed && judged == kindEmpty {
			c.spare = true
		} else {
			d.names = append(d.names, name)
		}
		d.columns, labelBytes = append(d.columns, c), labelBytes+len(c.label)
	}
	const mostGrowth = 64
	d.bulk = 1 + labelBytes/max(d.Least, 1)/mostGrowth
	return d
}

func (d *decoder) Decode(c *source.Chunk) {
	data, line := c.Data, c.Start.Line
	valid, multiline := utf8.Valid(data), bytes.IndexByte(data, '"') >= 0
	cells := make([]cell, 0, d.Most)
	warned := make([]bool, len(d.columns))
	for start, end := 0, 0; start < len(data); start = end {
		var err error
		cells, end, err = d.row(cells[:0], data, start)
		line++
		r := source.Record{Raw: trimLineEnd(data[start:end], d.EOL), Dates: d.dates, Line: line, End: c.Start.Offset + int64(end)}
		if multiline {
			line += int64(bytes.Count(r.Raw, []byte{d.EOL}))
		}
		if err == nil && isBlank(cells) {
			continue
		}
		if err == nil && !valid {
			err = stream.CheckUTF8(r.Raw)
		}
		if err == nil {
			err = stream.CheckEscaped(r.Raw)
		}
		if err == nil && !d.fits(cells) {
			err = d.widthError(len(cells))
		}
		if r.EndLine, r.Err = line, err; err == nil {
			r.JSON = d.object(c, cells, r.Line, warned)
			if r.EndLine > r.Line && d.looksLikeRows(r.Raw) {
				c.Warnings = append(c.Warnings, source.Warning{Topic: "quotes in " + c.Start.Origin, Message: fmt.Sprintf(
					`%s:%d: a quoted cell runs on to line %d, though each line looks like a row; if its first quote is text, put the cell in quotes and double that one ("")`,
					c.Start.Origin, r.Line, r.EndLine)})
			}
		}
		c.Records = append(c.Records, r)
	}
}

// looksLikeRows reports whether each line of a record has a row's number of separators.
// One comma in each is common in an address.
func (d *decoder) looksLikeRows(record []byte) bool {
	for line := range bytes.SplitSeq(record, []byte{d.EOL}) {
		if bytes.Count(line, []byte{d.Delimiter}) != len(d.Names)-1 {
			return false
		}
	}
	return len(d.Names) > 2 || len(d.Names) == 2 && d.Delimiter != ','
}

func trimLineEnd(row []byte, eol byte) []byte {
	size := len(row)
	if size > 0 && row[size-1] == eol {
		size--
	}
	if eol == '\n' && size > 0 && row[size-1] == '\r' {
		size--
	}
	return row[:size:size]
}

func (d *decoder) object(c *source.Chunk, cells []cell, line int64, warned []bool) []byte {
	dst := c.Arena.Tail()
	for i := range d.columns {
		col := &d.columns[i]
		var value cell
		if i < len(cells) {
			value = cells[i]
		}
		if col.spare && len(value.text) == 0 {
			continue
		}
		var fits bool
		if dst, fits = d.appendValue(append(dst, col.label...), col, value); !fits && !warned[i] {
			warned[i] = true
			c.Warnings = append(c.Warnings, col.misfit(event.Place{Origin: c.Start.Origin, Line: line}, value))
		}
	}
	if len(dst) == 0 {
		dst = append(dst, 0)
	}
	dst[0] = '{' // in place of the first label's comma
	return c.Arena.Keep(append(dst, '}'))
}

// appendValue appends a cell as its column's type, or as text if it does not fit.
func (d *decoder) appendValue(dst []byte, col *column, c cell) (_ []byte, fits bool) {
	textual := col.read == readText || col.read == readAny
	keepsQuoted := c.quoted && textual
	switch {
	case isAmong(c.text, d.nulls) && (!keepsQuoted || !d.bareNulls || len(c.text) == 0):
		return append(dst, "null"...), true
	case len(c.text) == 0 && !keepsQuoted:
		return append(dst, "null"...), true
	case col.read == readText || len(c.text) == 0:
		return appendString(dst, c), true
	case col.read == readBoolean:
		if value := booleanOf(c.text); value != "" {
			return append(dst, value...), true
		}
	case d.isStoredNumber(c):
		return append(dst, c.text...), true
	default:
		if number, ok := col.appendNumber(dst, c.text); ok {
			return number, true
		}
	}
	if !textual && isMissing(c.text) {
		return append(dst, "null"...), true
	}
	return appendString(dst, c), false
}

func (col *column) appendNumber(dst, text []byte) (_ []byte, ok bool) {
	if col.decimal != ',' && event.IsNumber(text) {
		return append(dst, text...), true
	}
	if col.declared {
		var scratch [64]byte
		text = appendTidied(scratch[:0], text)
	}
	if col.decimal != 0 {
		return appendMarked(dst, text, col.decimal)
	}
	if !event.IsNumber(text) {
		return dst, false
	}
	return append(dst, text...), true
}

func appendString(dst []byte, c cell) []byte {
	if !c.doubled {
		return event.AppendString(dst, c.text)
	}
	// Each piece is appended as a string, and the quotes where two meet become \".
	for rest, more := c.text, true; more; {
		var piece []byte
		piece, rest, more = bytes.Cut(rest, []byte(`""`))
		if dst = event.AppendString(dst, piece); more {
			dst[len(dst)-1] = '\\'
		}
	}
	return dst
}

func (col *column) misfit(at event.Place, c cell) source.Warning {
	problem, advice := "is not a number like those before it", "set types or nulls to say what the column holds"
	switch {
	case col.read == readBoolean:
		problem, advice = "is not true or false", "list it in nulls if it means nothing"
	case col.read == readAny:
		problem = "is not a number, and the column was empty where types were judged"
	case col.declared:
		problem, advice = "is not a number", "set decimal if it has marks, or list it in nulls if it means nothing"
	}
	if col.read != readBoolean && col.decimal == 0 && hasMarks(c.text) {
		advice = `set decimal to "." or "," to read it as one`
	}
	return source.Warning{
		Topic:   "type of " + col.name,
		Message: fmt.Sprintf("%s: %.60q in column %q %s, so it stays text; %s", at, c.String(), col.name, problem, advice),
	}
}
