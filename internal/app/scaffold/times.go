package scaffold

import (
	"regexp"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// timeField is a column that has a time in every row.
type timeField struct {
	column *column
	format string
}

var timeName = regexp.MustCompile(`(?i:time|date|epoch|(^|[_.])(ts|at)($|_))|[a-z]At$`)

// timeOf returns the first column of times, or nil. One that is named like a
// time comes before others.
func timeOf(s *sample) (found *timeField) {
	for _, c := range s.columns {
		if c.array != "" || c.filled == 0 || c.filled < s.rows {
			continue
		}
		format, ok := timeFormatOf(c)
		if ok && timeName.MatchString(c.path) {
			return &timeField{c, format}
		} else if ok && found == nil {
			found = &timeField{c, format}
		}
	}
	return found
}

// timeFormatOf finds none where the cells leave the order of day and month open.
func timeFormatOf(c *column) (format string, ok bool) {
	if holdsTimes(c, "") {
		return "", true
	}
	dayFirst := holdsTimes(c, "day_first")
	monthFirst := holdsTimes(c, "month_first")
	if dayFirst {
		return "day_first", !monthFirst
	}
	return "month_first", monthFirst
}

// undecidedTime returns a column of dates that may have day or month first, or nil.
func undecidedTime(s *sample) *column {
	for _, c := range s.columns {
		if s.time == nil && c.array == "" && c.filled == s.rows && holdsTimes(c, "day_first") && holdsTimes(c, "month_first") {
			return c
		}
	}
	return nil
}

var fullYear = regexp.MustCompile(`\d{4}`)

// holdsTimes takes numbers for times only if their name and their size agree, and
// text only with a full year: 24-01-15 may start with its year, or be a version.
func holdsTimes(c *column, format string) bool {
	const firstYear, lastYear = 1990, 2100
	parser, err := eventtime.NewParser(format, nil)
	if err != nil {
		return false
	}
	named := timeName.MatchString(c.path)
	for cell := range c.values {
		t, err := parser.ParseStd(event.AppendString(nil, cell))
		if err != nil || !fullYear.MatchString(cell) || event.IsNumber([]byte(cell)) && (!named || t.Year() < firstYear || t.Year() > lastYear) {
			return false
		}
	}
	return true
}
