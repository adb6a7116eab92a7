package csv

import (
	"bytes"
	"slices"
)

// This file finds the header where it is not the first row.

const mostTitles = 20

// findHeader returns how many rows stand above the header, or doubtful if those
// could as well be the table, and the rest a summary under it.
func (s *sniffer) findHeader(rows []sampleRow) (titles int, doubtful bool) {
	titles = countTitles(rows)
	if titles == 0 {
		return s.countWideTitles(rows), false
	}
	top := rows[:titles]
	above := s.countNamed(rows[0])
	below := s.countNamed(rows[titles])
	switch {
	case !isGrid(top):
		return titles, false
	case mayBeLabels(top):
		return titles, above > 0 && below == 0
	case above > below:
		return 0, false
	}
	return titles, above == below && titles >= max(len(rows)-titles, 3)
}

// countWideTitles finds titles that are no narrower than the header, which follows
// the first blank line. They must be labels, or else lack every name that the pipeline
// uses where the header has one, and the shape of the rows must bear that out.
func (s *sniffer) countWideTitles(rows []sampleRow) int {
	i := s.findRival(rows)
	if i == 0 {
		return 0
	}
	isFull := func(row sampleRow) bool { return countFilled(row.cells) >= countFilled(rows[i].cells) }
	gappy := hasGap(rows[0]) && !slices.ContainsFunc(rows[:i], isFull)
	overFigures := i+1 < len(rows) && slices.ContainsFunc(rows[i+1].cells, isFigure)
	if i > 1 && areLabels(rows[:i]) || s.countNamed(rows[i]) > 0 && (gappy || overFigures) {
		return i
	}
	return 0
}

// findRival returns the row after the first blank line if it could be the header
// and the pipeline names nothing in the first row, or else 0.
func (s *sniffer) findRival(rows []sampleRow) int {
	if len(rows) < 2 || s.countNamed(rows[0]) > 0 {
		return 0
	}
	i := 1 + slices.IndexFunc(rows[1:min(len(rows), mostTitles+1)], func(row sampleRow) bool { return row.afterBlank })
	if i == 0 || !areNames(rows[i]) {
		return 0
	}
	return i
}

// hasGap does not count an empty first name, as pandas and R write it.
func hasGap(row sampleRow) bool {
	return row.err == nil && len(row.cells[0].text) > 0 && countFilled(row.cells) < filledWidth(row.cells)
}

func (s *sniffer) countNamed(row sampleRow) (count int) {
	for _, c := range row.cells {
		if s.wanted[folded(c.String())] {
			count++
		}
	}
	return count
}

func areNames(row sampleRow) bool {
	return row.err == nil && countFilled(row.cells) > 1 && !slices.ContainsFunc(row.cells, isFigure)
}

// areLabels reports whether each row is a label such as "Created:" and its value.
func areLabels(rows []sampleRow) bool {
	return !slices.ContainsFunc(rows, func(row sampleRow) bool {
		return row.err != nil || countFilled(row.cells) > 2 || !bytes.HasSuffix(row.cells[0].text, []byte(":"))
	})
}

// isGrid reports whether rows are names, and under them rows that are as wide and no comments.
func isGrid(rows []sampleRow) bool {
	names := rows[0].cells
	return len(rows) > 1 && areNames(rows[0]) && !areLabels(rows) && !slices.ContainsFunc(rows[1:], func(row sampleRow) bool {
		return row.err != nil || isComment(row) || len(row.cells) < filledWidth(names) || filledWidth(row.cells) > len(names)
	})
}

// mayBeLabels reports whether a grid has two columns, as a title's labels and values
// do, and neither is a run of figures.
func mayBeLabels(grid []sampleRow) bool {
	const leastRun = 3
	isRun := func(column int) bool {
		return len(grid) > leastRun && !slices.ContainsFunc(grid[1:], func(row sampleRow) bool { return !isFigure(row.cells[column]) })
	}
	return countFilled(grid[0].cells) == 2 && !isRun(0) && !isRun(1)
}

func isComment(row sampleRow) bool {
	return len(row.cells) > 0 && bytes.HasPrefix(row.cells[0].text, []byte("#"))
}

// countTitles returns how many rows stand above the header. They must be
// narrower than a row of names that the next row agrees with, and something
// must show that this is not a narrow header over bad rows: a blank line
// before the names, a comment sign, or figures below them.
func countTitles(rows []sampleRow) int {
	widest, comments := 0, true
	for i := 1; i < len(rows) && i <= mostTitles; i++ {
		above := rows[i-1].cells
		comment := isComment(rows[i-1])
		comments = comments && comment
		if !comment || len(above) == len(rows[i].cells) {
			widest = max(widest, countFilled(above))
		}
		names := rows[i]
		below := rows[min(i+1, len(rows)-1)]
		if names.err != nil || countFilled(names.cells) <= max(widest, 1) || slices.ContainsFunc(names.cells, isFigure) ||
			len(below.cells) < filledWidth(names.cells) || filledWidth(below.cells) > len(names.cells) {
			continue
		}
		// An empty first name, as pandas and R write it, does not make a title.
		titled := len(rows[0].cells) != len(names.cells) || countFilled(rows[0].cells) == filledWidth(rows[0].cells)
		if titled && (comments || names.afterBlank || widest <= 1 && slices.ContainsFunc(below.cells, isFigure)) {
			return i
		}
		break
	}
	return 0
}
