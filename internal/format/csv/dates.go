package csv

import (
	"bytes"
	"fmt"
	"strconv"
)

// dateEvidence is what the cells of a time column with no time_format have shown.
type dateEvidence struct {
	origin               string
	serial               string // a cell that could be a spreadsheet's count of days
	other                bool   // some cell could not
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

func (d *dateEvidence) weigh(text []byte, origin string) {
	if d.origin = origin; !d.other {
		d.serial, d.other = string(text), !CouldBeDays(text)
	}
	switch first, second, _, ok := cutYearLast(text); {
	case !ok:
	case first > 12 && d.dayFirst == "":
		d.dayFirst = string(text)
	case second > 12 && d.monthFirst == "":
		d.monthFirst = string(text)
	}
}

func (d *dateEvidence) check(column string) error {
	if d.serial == "" || d.other {
		return nil
	}
	return fmt.Errorf("%s: times such as %.40s in column %q could be a spreadsheet's days or seconds since 1970; set time_format to excel or unix",
		d.origin, d.serial, column)
}

// order returns the kind that the dates settle and a date that shows it, or "".
func (d *dateEvidence) order() (k kind, proof string) {
	switch {
	case d.dayFirst != "" && d.monthFirst == "":
		return kindDayFirst, d.dayFirst
	case d.monthFirst != "" && d.dayFirst == "":
		return kindMonthFirst, d.monthFirst
	}
	return "", ""
}

// cutYearLast takes apart a date such as 1/2/2024 or 01-02-2024. The rest starts with the year.
func cutYearLast(text []byte) (first, second int, rest []byte, ok bool) {
	var numbers [2]int
	var marks [2]byte
	rest = bytes.TrimLeft(text, " ")
	for i := range numbers {
		size := countDigits(rest)
		if size < 1 || size > 2 || size == len(rest) {
			return 0, 0, nil, false
		}
		numbers[i], _ = strconv.Atoi(string(rest[:size])) // they are digits
		marks[i], rest = rest[size], rest[size+1:]
	}
	return numbers[0], numbers[1], rest, marks[0] == marks[1] && (marks[0] == '/' || marks[0] == '-') && countDigits(rest) == 4
}

// yearFirst returns a cell with its date as 2024-01-31, which needs no order.
func yearFirst(c cell, order kind) cell {
	day, month, rest, ok := cutYearLast(c.text)
	if order == kindMonthFirst {
		day, month = month, day
	}
	if ok {
		c.text = fmt.Appendf(nil, "%s-%02d-%02d%s", rest[:4], month, day, rest[4:])
	}
	return c
}
