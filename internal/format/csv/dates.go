package csv

import (
	"bytes"
	"fmt"
	"strconv"

	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/data/source"
)

// dateEvidence is what the cells of a time column with no time_format have shown.
type dateEvidence struct {
	origin               string
	serial               string // a cell that could be a spreadsheet's count of days
	other                bool   // some cell could not
	compact              string // a cell that could be a date without separators
	notCompact           bool   // some cell could not
	dayFirst, monthFirst string // a cell that can only be read so
}

func (d *dateEvidence) observe(text []byte, origin string) {
	if columns.IsMissing(text) {
		return
	}
	d.origin = origin
	if !d.other {
		d.serial = string(text)
		d.other = !columns.CouldBeDays(text)
	}
	if !d.notCompact {
		d.compact = string(text)
		d.notCompact = !columns.CouldBeDate(text)
	}
	first, second, ok := cutYearLast(text)
	switch {
	case !ok:
	case first > 12 && d.dayFirst == "":
		d.dayFirst = string(text)
	case second > 12 && d.monthFirst == "":
		d.monthFirst = string(text)
	}
}

var dateOrders = map[kind]source.DateOrder{kindDayFirst: source.DayFirst, kindMonthFirst: source.MonthFirst}

// infer returns the kind that the dates settle, or else k. The warning may be the zero one.
func (d *dateEvidence) infer(column string, k kind) (_ kind, warning source.Warning, _ error) {
	switch {
	case d.serial != "" && !d.other:
		return k, warning, fmt.Errorf("%s: times such as %.40s in column %q could be a spreadsheet's days or seconds since 1970; set time_format to excel or unix",
			d.origin, d.serial, column)
	case d.compact != "" && !d.notCompact:
		return k, warning, fmt.Errorf("%s: the time %s in column %q %s", d.origin, d.compact, column, columns.DateAdvice)
	case (d.dayFirst == "") != (d.monthFirst == ""):
		k = kindDayFirst
		if d.dayFirst == "" {
			k = kindMonthFirst
		}
		warning = source.Warning{Topic: "dates in " + d.origin, Message: fmt.Sprintf(
			"%s: column %q is read as %s, because of %.40q; set time_format to say so, or otherwise", d.origin, column, k, d.dayFirst+d.monthFirst)}
	}
	return k, warning, nil
}

// cutYearLast returns the first two numbers of a date such as 1/2/2024 or 01-02-2024.
func cutYearLast(text []byte) (first, second int, ok bool) {
	var numbers [2]int
	var marks [2]byte
	rest := bytes.TrimLeft(text, " ")
	for i := range numbers {
		size := columns.CountDigits(rest)
		if size < 1 || size > 2 || size == len(rest) {
			return 0, 0, false
		}
		numbers[i], _ = strconv.Atoi(string(rest[:size])) // they are digits
		marks[i], rest = rest[size], rest[size+1:]
	}
	return numbers[0], numbers[1], marks[0] == marks[1] && (marks[0] == '/' || marks[0] == '-') && columns.CountDigits(rest) == 4
}
