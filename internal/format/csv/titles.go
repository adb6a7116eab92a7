package csv

import (
	"bytes"
	"slices"
)

// Reports and bank statements put a title above their table, so the header is not
// always the first row. This file finds it where header_line does not say.
//
// Most titles are narrower than the header (narrowTitleRows):
//
//	Sales in March
//
//	region,units,amount
//	north,12,340.50
//
// Some are not, and then a blank line must part them from it (wideTitleRows):
//
//	Account:,DE-1234
//	Exported:,2024-03-31
//
//	date,amount
//	2024-03-01,12.50
//
// What looks like a narrow title may also be the table itself, with a wider summary
// under it (findHeader). To skip it would lose the data, so shape alone does not
// decide: the row that has the column names which the pipeline uses is the header.

// maxTitleRows is how many rows may stand above the header, without the blank ones.
const maxTitleRows = 20

// findHeader returns the index of the header in rows. If it is ambiguous, the rows
// above it could as well be the table, and the user must say which is meant.
func (s *sniffer) findHeader(rows []sampleRow) (index int, ambiguous bool) {
	index = narrowTitleRows(rows)
	if index == 0 {
		return s.wideTitleRows(rows), false
	}
	title, table := rows[:index], rows[index:]
	if !looksLikeTable(title) {
		return index, false
	}
	usedInTitle := s.countUsedNames(title[0])
	usedInHeader := s.countUsedNames(table[0])
	switch {
	case couldBeLabelsAndValues(title):
		return index, usedInTitle > 0 && usedInHeader == 0
	case usedInTitle > usedInHeader:
		return 0, false
	case usedInTitle < usedInHeader:
		return index, false
	}
	// The names do not tell. A title is short, or at least shorter than its table.
	const minTableRows = 3
	return index, len(title) >= minTableRows && len(title) >= len(table)
}

// narrowTitleRows returns the number of rows in a title that is narrower than the header, or 0.
func narrowTitleRows(rows []sampleRow) int {
	index, titleWidth := firstWiderNames(rows)
	if index == 0 {
		return 0
	}
	first, header := rows[0], rows[index]
	// pandas and R leave the first name empty. That makes a header no narrower.
	if len(first.cells) == len(header.cells) && first.hasHole() {
		return 0
	}
	// The rows could still be a narrow header over rows with too many cells, so
	// something else must mark the title.
	commented := all(rows[:index], sampleRow.isComment)
	captionOverFigures := titleWidth <= 1 && rowAfter(rows, index).hasFigure()
	if commented || header.afterBlank || captionOverFigures {
		return index
	}
	return 0
}

// firstWiderNames returns the index of the first row of names that fills more cells than
// any row above it and has a fitting row under it, or 0. widthAbove is the most that those fill.
func firstWiderNames(rows []sampleRow) (index, widthAbove int) {
	for i := 1; i < len(rows) && i <= maxTitleRows; i++ {
		above, row := rows[i-1], rows[i]
		// The commas in a comment part no cells, unless it is a header that starts with #.
		if !above.isComment() || len(above.cells) == len(row.cells) {
			widthAbove = max(widthAbove, countFilled(above.cells))
		}
		isWider := countFilled(row.cells) > widthAbove
		if isWider && row.couldBeNames() && rowAfter(rows, i).fitsUnder(row) {
			return i, widthAbove
		}
	}
	return 0, 0
}

// wideTitleRows returns the number of rows in a title that is as wide as the header, or 0.
func (s *sniffer) wideTitleRows(rows []sampleRow) int {
	index := s.namesAfterBlankLine(rows)
	if index == 0 {
		return 0
	}
	title, header := rows[:index], rows[index]
	if len(title) > 1 && all(title, sampleRow.isLabel) {
		return index
	}
	if s.countUsedNames(header) == 0 {
		return 0
	}
	// A value may spell a name by chance, so the shape of the rows must agree.
	overFigures := index+1 < len(rows) && rows[index+1].hasFigure()
	if overFigures || isSparserThan(title, header) {
		return index
	}
	return 0
}

// namesAfterBlankLine returns the index of the row after the first blank line, if that
// could be the header and the first row has no name that the pipeline uses. Otherwise it is 0.
func (s *sniffer) namesAfterBlankLine(rows []sampleRow) int {
	if len(rows) < 2 || s.countUsedNames(rows[0]) > 0 {
		return 0
	}
	for i := 1; i < len(rows) && i <= maxTitleRows; i++ {
		if !rows[i].afterBlank {
			continue
		}
		if rows[i].couldBeNames() {
			return i
		}
		break
	}
	return 0
}

// isSparserThan reports whether a title is a few cells spread over the width of the
// table, as in "Sales,,,March", and never fills as many as the header.
func isSparserThan(title []sampleRow, header sampleRow) bool {
	first := title[0]
	isSpread := first.err == nil && len(first.cells[0].text) > 0 && first.hasHole()
	return isSpread && all(title, func(row sampleRow) bool {
		return countFilled(row.cells) < countFilled(header.cells)
	})
}

// looksLikeTable reports whether rows are a row of names and data that fits under it.
func looksLikeTable(rows []sampleRow) bool {
	header, data := rows[0], rows[1:]
	if len(data) == 0 || !header.couldBeNames() || all(rows, sampleRow.isLabel) {
		return false
	}
	return all(data, func(row sampleRow) bool {
		return row.err == nil && !row.isComment() && row.fitsUnder(header)
	})
}

// couldBeLabelsAndValues reports whether a table has two columns, as in "Account,DE-1234",
// and neither is a run of figures, which would be data.
func couldBeLabelsAndValues(table []sampleRow) bool {
	const minRunRows = 3
	header, data := table[0], table[1:]
	if countFilled(header.cells) != 2 {
		return false
	}
	hasRun := len(data) >= minRunRows && (isOverFigures(data, 0) || isOverFigures(data, 1))
	return !hasRun
}

// isLabel reports whether a row is a label such as "Created:", and perhaps its value.
func (r sampleRow) isLabel() bool {
	return r.err == nil && countFilled(r.cells) <= 2 && bytes.HasSuffix(r.cells[0].text, []byte(":"))
}

func (r sampleRow) isComment() bool {
	return len(r.cells) > 0 && bytes.HasPrefix(r.cells[0].text, []byte("#"))
}

// rowAfter returns the next row. The last row stands in for its own, since a table may be empty.
func rowAfter(rows []sampleRow, index int) sampleRow { return rows[min(index+1, len(rows)-1)] }

func all(rows []sampleRow, holds func(sampleRow) bool) bool {
	return !slices.ContainsFunc(rows, func(row sampleRow) bool { return !holds(row) })
}
