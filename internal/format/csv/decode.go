package csv

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// decoder turns rows into JSON objects. It never changes once it is made.
type decoder struct {
	*Header
	columns      []column
	names        []string // of the columns that are not spare
	nulls        []string
	bareNulls    bool
	dates        source.DateOrder
	doubtful     bool   // see familyTypes
	trustsQuotes bool   // quoting is set, so a cell may hold what looks like rows
	totals       string // the setting
	skipsNames   bool   // a row that repeats the names cannot be data
	totalsRow    *rowID
	// expansion is by how much chunks must shrink, since every record repeats the names.
	// It is 1 unless those are far longer than a row may be.
	expansion int
}

type column struct {
	name     string
	label    []byte // ,"name":
	read     reader
	decimal  byte // the decimal mark, if numbers may have thousands marks
	declared bool // the type was set, not inferred
	codes    bool // a number that looks like a code is text
	spare    bool // it has no name and was empty, so it appears only where it is filled
}

// reader is a column's kind in a form that is quick to switch on.
type reader uint8

const (
	readText reader = iota
	readNumber
	readBoolean
	readAny     // each cell by itself
	readAnyWord // likewise, but a gap may be a word like any other
)

func newDecoder(config Config) *decoder {
	d := &decoder{Header: config.Header, nulls: config.Settings.Nulls, bareNulls: config.Types.BareNulls}
	family := config.Types.Families[d.family()]
	labelBytes := 0
	d.doubtful, d.trustsQuotes = family.Doubtful, config.Settings.Quoting != ""
	d.totals, d.totalsRow = config.Settings.Totals, d.Totals
	d.dates = dateOrders[family.Kinds[config.Settings.Time]]
	for i, name := range d.Names {
		inferred := cmp.Or(family.Kinds[name], kindEmpty)
		declared := declaredType(config.Settings, name)
		c := column{name: name, label: append(event.AppendString([]byte{','}, name), ':'), declared: declared != ""}
		c.codes = !c.declared && slices.Contains(config.Types.Codes, name)
		switch cmp.Or(declared, inferred) {
		case kindText, kindMarked, kindDayFirst, kindMonthFirst:
			c.read = readText
		case kindBoolean:
			c.read = readBoolean
		case kindEmpty, kindMissing:
			c.read = readAny
		case kindWord:
			c.read = readAnyWord
		default:
			c.read = readNumber
		}
		decimal := family.decimal(config.Settings.Decimal)
		switch {
		case inferred == kindComma:
			c.decimal = ','
		case inferred == kindPoint:
			c.decimal = '.'
		case inferred != kindNumber && decimal != "":
			c.decimal = decimal[0]
		}
		if _, unnamed := slices.BinarySearch(d.Unnamed, i); unnamed && inferred == kindEmpty {
			c.spare = true
		} else {
			d.names = append(d.names, name)
		}
		d.columns = append(d.columns, c)
		labelBytes += len(c.label)
	}
	d.skipsNames = d.Given || slices.ContainsFunc(d.columns, func(c column) bool { return c.read == readNumber || c.read == readBoolean })
	const maxGrowth = 64
	d.expansion = 1 + labelBytes/max(d.MinCells, 1)/maxGrowth
	return d
}

func (d *decoder) Decode(c *source.Chunk) {
	data, line := c.Data, c.Start.Line
	valid := utf8.Valid(data)
	multiline := bytes.IndexByte(data, '"') >= 0
	cells := make([]cell, 0, d.MaxCells)
	warned := make([]bool, len(d.columns))
	for start, end := 0, 0; start < len(data); start = end {
		var err error
		cells, end, err = d.row(cells[:0], data, start)
		line++
		r := source.Record{Raw: trimLineEnd(data[start:end], d.EOL), Dates: d.dates, Line: line, End: c.Start.Offset + int64(end)}
		if multiline {
			line += int64(bytes.Count(r.Raw, []byte{d.EOL}))
		}
		r.EndLine = line
		if err == nil && (isBlank(cells) || d.skipsNames && d.isRepeatedIn(cells)) {
			continue
		}
		r.Err = d.check(&r, cells, err, valid)
		if r.Err == nil && d.totals != "keep" && (d.totalsRow.is(c.Start.Offset+int64(start), r.Raw) || d.hasTotalsLabel(cells)) {
			if d.totals == "skip" {
				continue
			}
			r.Err = errTotals
		}
		if r.Err == nil {
			r.JSON, r.Err = d.object(c, cells, r.Line, warned)
		}
		c.Records = append(c.Records, r)
	}
}

// check returns what is wrong with a row, given what parsing it said and whether its chunk is UTF-8.
func (d *decoder) check(r *source.Record, cells []cell, malformed error, valid bool) error {
	if malformed != nil {
		return d.explain(malformed, r.Raw)
	}
	if !valid {
		if err := stream.CheckUTF8(r.Raw); err != nil {
			return err
		}
	}
	if r.EndLine > r.Line && !d.trustsQuotes && !hasEscapes(cells) {
		if err := d.checkJoined(r.Raw, r.EndLine); err != nil {
			return d.explain(err, r.Raw)
		}
	}
	if !d.fits(cells) {
		return d.explain(d.widthError(len(cells)), r.Raw)
	}
	return stream.CheckEscaped(r.Raw)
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

func (d *decoder) object(c *source.Chunk, cells []cell, line int64, warned []bool) ([]byte, error) {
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
		var fit fit
		dst, fit = d.appendValue(append(dst, col.label...), col, value)
		if fit == ambiguous {
			return nil, markError(value.String(), col.name)
		}
		if fit == mismatchWarning && !warned[i] {
			warned[i] = true
			c.Warnings = append(c.Warnings, col.mismatchWarning(event.Place{Origin: c.Start.Origin, Line: line}, value))
		}
	}
	if len(dst) == 0 {
		dst = append(dst, 0)
	}
	dst[0] = '{' // in place of the first label's comma
	return c.Arena.Keep(append(dst, '}')), nil
}
