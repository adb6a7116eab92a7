package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/columns"
)

// This file finds quotes that do not mean what the dialect says.

var errBackslashQuote = errors.New(`the row has \" where CSV has ""; if the file writes its quotes so, as Spark does, set quoting: backslash`)

// explain returns the likely cause of a malformed row's error.
func (d dialect) explain(err error, row []byte) error {
	if d.Quoting == doubledQuotes && bytes.Contains(row, []byte(`\"`)) {
		return errBackslashQuote
	}
	return err
}

// hasEscapes reports whether a row was written by something that knows how to quote.
func hasEscapes(cells []cell) bool {
	return slices.ContainsFunc(cells, func(c cell) bool { return c.escape != 0 })
}

// checkJoined refuses a record of several lines if most of those would be rows by
// themselves: then a stray quote has swallowed them.
func (d *decoder) checkJoined(record []byte, lastLine int64) error {
	lines, rows := 0, 0
	for line := range bytes.SplitSeq(record, []byte{d.EOL}) {
		line = bytes.TrimSuffix(line, []byte("\r"))
		if len(line) == 0 {
			continue
		}
		lines++
		if d.looksLikeRow(line) {
			rows++
		}
	}
	if rows < 2 || rows*2 <= lines {
		return nil
	}
	return fmt.Errorf("a quoted cell runs on to line %d, though those lines look like rows; "+
		"set quoting: none if quotes are plain text in this file, or quoting: double if the cell does hold those lines", lastLine)
}

// looksLikeRow reports whether a line has a row's number of cells, and figures where a
// row has them. Lacking such columns, it must not look like prose or an address.
func (d *decoder) looksLikeRow(line []byte) bool {
	if len(d.Names) < 2 || bytes.Count(line, []byte{d.Delimiter}) != len(d.Names)-1 {
		return false
	}
	figures, i := 0, 0
	for text := range bytes.SplitSeq(line, []byte{d.Delimiter}) {
		text = bytes.Trim(text, `" `)
		if d.columns[i].read == readNumber && !columns.IsMissing(text) {
			if !isFigure(cell{text: text}) {
				return false
			}
			figures++
		}
		i++
	}
	return figures > 0 || d.Padded || !bytes.Contains(line, []byte{d.Delimiter, ' '})
}
