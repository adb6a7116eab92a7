package csv

import (
	"bytes"
	"slices"
)

// This file finds the header where it is not the first row.

const mostTitles = 20

// findHeader returns how many rows stand above the header, or doubtful if those
// could as well be the table, and the rest a summary under it. Where the shape of
// the rows does not tell, the names that the pipeline uses do.
func (s *sniffer) findHeader(rows []sampleRow) (titles int, doubtful bool) {
	if len(rows) == 0 {
		return 0, false
	}
	titles, namedAtTop := countTitles(rows), s.countNamed(rows[0])
	if titles > 0 {
		if named := s.countNamed(rows[titles]); named != namedAtTop {
			if named < namedAtTop && isTable(rows[:titles]) {
				return 0, false
			}
			return titles, false
		}
		return titles, isTable(rows[:titles]) && titles >= max(len(rows)-titles, 3)
	}
	for i, row := range rows[:min(len(rows), mostTitles+1)] {
		if i > 0 && row.afterBlank { // only the first such row can end a title
			if namedAtTop == 0 && areNames(row) && (s.countNamed(row) > 0 || areLabels(rows[:i])) {
				return i, false
			}
			break
		}
	}
	return 0, false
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
		return row.err != nil || countFilled(row.cells) > 2 || !bytes.HasSuffix(row.cells[0].text, []byte(":")) || len(row.cells) > 1 && bytes.HasSuffix(row.cells[1].text, []byte(":"))
	})
}

// isTable reports whether rows are names, and under them rows that are as wide.
func isTable(rows []sampleRow) bool {
	return areNames(rows[0]) && !areLabels(rows) && !slices.ContainsFunc(rows[1:], func(row sampleRow) bool {
		return row.err != nil || len(row.cells) < filledWidth(rows[0].cells) || filledWidth(row.cells) > len(rows[0].cells)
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
