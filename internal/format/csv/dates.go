package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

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

// CouldBeDays reports whether a time is more likely a spreadsheet's count of days
// than an epoch number.
func CouldBeDays(text []byte) bool {
	// As days these are the years 1990 to 2049, and as seconds a few hours of 1 January 1970.
	const earliest, latest = 32874, 54789
	days, err := strconv.ParseFloat(string(bytes.Replace(text, []byte(","), []byte("."), 1)), 64)
	return err == nil && earliest <= days && days < latest
}

// DateAdvice ends the message for a time of which CouldBeDate holds.
const DateAdvice = "could be a date or a count since 1970; set time_format to a layout such as %d%m%Y or %Y%m%d, or to unix or unix_ms"

var compactLayouts = []string{"060102", "020106", "010206", "200601", "20060102", "02012006", "01022006", "200601021504", "20060102150405"}

// CouldBeDate reports whether a time could be a date without separators, such as
// 240131. As an epoch number it is before 1977, or centuries ahead.
func CouldBeDate(text []byte) bool {
	if len(text) == len("1022024") {
		text = append([]byte{'0'}, text...) // a spreadsheet has dropped the zero
	}
	return slices.ContainsFunc(compactLayouts, func(layout string) bool {
		date, err := time.Parse(layout, string(text))
		return err == nil && date.Year() >= 1950 && date.Year() < 2100
	})
}

func (d *dateEvidence) weigh(text []byte, origin string) {
	if isGap(text) {
		return
	}
	d.origin = origin
	if !d.other {
		d.serial = string(text)
		d.other = !CouldBeDays(text)
	}
	if !d.notCompact {
		d.compact = string(text)
		d.notCompact = !CouldBeDate(text)
	}
	switch first, second, ok := cutYearLast(text); {
	case !ok:
	case first > 12 && d.dayFirst == "":
		d.dayFirst = string(text)
	case second > 12 && d.monthFirst == "":
		d.monthFirst = string(text)
	}
}

var dateOrders = map[kind]source.DateOrder{kindDayFirst: source.DayFirst, kindMonthFirst: source.MonthFirst}

// judge returns the kind that the dates settle, or else k. The warning may be the zero one.
func (d *dateEvidence) judge(column string, k kind) (_ kind, warning source.Warning, _ error) {
	switch {
	case d.serial != "" && !d.other:
		return k, warning, fmt.Errorf("%s: times such as %.40s in column %q could be a spreadsheet's days or seconds since 1970; set time_format to excel or unix",
			d.origin, d.serial, column)
	case d.compact != "" && !d.notCompact:
		return k, warning, fmt.Errorf("%s: the time %s in column %q %s", d.origin, d.compact, column, DateAdvice)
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
		size := countDigits(rest)
		if size < 1 || size > 2 || size == len(rest) {
			return 0, 0, false
		}
		numbers[i], _ = strconv.Atoi(string(rest[:size])) // they are digits
		marks[i], rest = rest[size], rest[size+1:]
	}
	return numbers[0], numbers[1], marks[0] == marks[1] && (marks[0] == '/' || marks[0] == '-') && countDigits(rest) == 4
}
