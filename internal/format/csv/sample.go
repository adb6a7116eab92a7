package csv

import (
	"bytes"
	"slices"
)

// This file takes apart the first rows of a text, on which its header is inferred.

// sampleRows is how many rows settle the delimiter and the header's place.
const sampleRows = 100

// sampleRow is a row that is not blank.
type sampleRow struct {
	cells      []cell
	start, end int  // in the sniffer's text
	afterBlank bool // a blank row stands right above it
	err        error
}

// sample returns the first rows from start on.
func (s *sniffer) sample(d dialect, start int) (rows []sampleRow) {
	text := s.text
	if !s.final {
		text = text[:start+d.whole(text[start:])]
	}
	afterBlank := false
	for start < len(text) && len(rows) < sampleRows {
		if text[start] == d.EOL {
			start++
			afterBlank = true
			continue
		}
		cells, end, err := d.row(nil, text, start)
		blank := err == nil && isBlank(cells)
		if !blank {
			rows = append(rows, sampleRow{cells: cells, start: start, end: end, afterBlank: afterBlank, err: err})
		}
		start = end
		afterBlank = blank
	}
	return rows
}

func (s *sniffer) lineOf(row sampleRow) int64 {
	return int64(bytes.Count(s.text[:row.start], []byte{s.in.EOL})) + 1
}

// countUsedNames returns how many cells of a row are names that the pipeline uses.
func (s *sniffer) countUsedNames(row sampleRow) (count int) {
	for _, c := range row.cells {
		if s.usedNames[folded(c.String())] {
			count++
		}
	}
	return count
}

// couldBeNames reports whether a row has several cells filled, and none with a figure.
func (r sampleRow) couldBeNames() bool {
	return r.err == nil && countFilled(r.cells) > 1 && !r.hasFigure()
}

func (r sampleRow) hasFigure() bool { return slices.ContainsFunc(r.cells, isFigure) }

// hasHole reports whether an empty cell comes before a filled one.
func (r sampleRow) hasHole() bool { return countFilled(r.cells) < filledWidth(r.cells) }

// fitsUnder reports whether a row is as wide as a header, but for empty cells at the end of either.
func (r sampleRow) fitsUnder(header sampleRow) bool {
	return len(r.cells) >= filledWidth(header.cells) && filledWidth(r.cells) <= len(header.cells)
}

func cellAt(row sampleRow, column int) cell {
	if column < len(row.cells) {
		return row.cells[column]
	}
	return cell{}
}

// isOverFigures reports whether a column has only figures in rows, of which there are some.
func isOverFigures(rows []sampleRow, column int) bool {
	return len(rows) > 0 && all(rows, func(row sampleRow) bool { return isFigure(cellAt(row, column)) })
}

// isFigure reports whether a cell starts as a number, a date or a time does.
func isFigure(c cell) bool {
	digits := bytes.TrimPrefix(c.text, []byte("-"))
	return len(digits) > 0 && isDigit(digits[0])
}

func countFilled(cells []cell) (count int) {
	for _, c := range cells {
		if len(c.text) > 0 {
			count++
		}
	}
	return count
}

// filledWidth returns the number of cells without the empty ones at the end.
func filledWidth(cells []cell) int {
	width := len(cells)
	for width > 0 && len(cells[width-1].text) == 0 {
		width--
	}
	return width
}
