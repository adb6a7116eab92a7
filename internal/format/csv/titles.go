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
	if titles = countTitles(rows); titles == 0 {
		return s.countWideTitles(rows), false
	}
	if !isTable(rows[:titles]) {
		return titles, false
	}
	above, below := s.countNamed(rows[0]), s.countNamed(rows[titles])
	if above > below {
		return 0, false
	}
	return titles, above == below && titles >= max(len(rows)-titles, 3)
}

// countWideTitles finds titles that are no narrower than the header, which follows
// the first blank line. They must be labels, or else have gaps and lack every name
// that the pipeline uses, where the header has one.
func (s *sniffer) countWideTitles(rows []sampleRow) int {
	if len(rows) < 2 {
		return 0
	}
	i := 1 + slices.IndexFunc(rows[1:min(len(rows), mostTitles+1)], func(row sampleRow) bool { return row.afterBlank })
	if i == 0 || !areNames(rows[i]) || s.countNamed(rows[0]) > 0 {
		return 0
	}
	isFull := func(row sampleRow) bool { return countFilled(row.cells) >= countFilled(rows[i].cells) }
	if i > 1 && areLabels(rows[:i]) || s.countNamed(rows[i]) > 0 && hasGap(rows[0]) && !slices.ContainsFunc(rows[:i], isFull) {
		return i
	}
	return 0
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

// isTable reports whether rows are three or more names, and under them rows that are as
// wide and have figures. Two columns are more often a title's labels and values.
func isTable(rows []sampleRow) bool {
	names := rows[0].cells
	return len(rows) > 1 && areNames(rows[0]) && countFilled(names) > 2 && !bytes.HasPrefix(names[0].text, []byte("#")) &&
		!slices.ContainsFunc(rows[1:], func(row sampleRow) bool {
			return row.err != nil || len(row.cells) < filledWidth(names) || filledWidth(row.cells) > len(names) || !slices.ContainsFunc(row.cells, isFigure)
		})
}

// countTitles returns how many rows stand above the header. They must be
// narrower than a row of names that the next row agrees with, and something
// must show that this is not a narrow header over bad rows: a blank line
// before the names, a comment sign, or figures below them.
func countTitles(rows []sampleRow) int {
	widest, comments := 0, true
	for i := 1; i < len(rows) && i <= mostTitles; i++ {
		above := rows[i-1].cells
		comment := len(above) > 0 && bytes.HasPrefix(above[0].text, []byte("#"))
		if comments = comments && comment; !comment || len(above) == len(rows[i].cells) {
			widest = max(widest, countFilled(above))
		}
		names, below := rows[i], rows[min(i+1, len(rows)-1)]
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
