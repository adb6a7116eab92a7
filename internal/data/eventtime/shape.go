package eventtime

import "errors"

// This file tells a time by its shape, where no layout is given.

// dateOrder says how to read a date such as 01/02/2024.
type dateOrder int

const (
	orderUnknown dateOrder = iota
	dayFirst
	monthFirst
)

var (
	errShape     = errors.New("write it as 2024-01-31T09:30:00Z, or set time_format to its layout, such as %d/%m/%y %H:%M")
	errDateOrder = errors.New("the day or the month could come first; set time_format to day_first or month_first, or in an expression write date(x, 'day_first')")
)

func (r *reader) readAnyShape(order dateOrder) error {
	bracketed := r.skip('[')
	if r.readName(weekdayNames) != 0 {
		r.skipGap()
	}
	var ok bool
	switch r.digits() {
	case 4:
		ok = r.readYearFirst() && r.readTimeOfDay()
	case 8:
		ok = r.readBasicDate() && r.readTimeOfDay()
	case 1, 2:
		if err := r.readYearLast(order); err != nil {
			return err
		}
		ok = r.readTimeOfDay()
	case 0:
		ok = r.readMonthNameFirst()
	}
	if !ok || bracketed && !r.skip(']') || len(r.rest) > 0 {
		return errShape
	}
	return nil
}

// skipGap skips the punctuation between words and numbers.
func (r *reader) skipGap() {
	_ = r.skip(',') || r.skip('.') || r.skip('-') || r.skip('/')
	r.skipSpaces()
}

func (r *reader) skipOrdinal() {
	_ = r.skipWord("st") || r.skipWord("nd") || r.skipWord("rd") || r.skipWord("th")
}

// dateSeparator takes the character between a date's numbers, or returns 0.
func (r *reader) dateSeparator() byte {
	for _, c := range [...]byte{'-', '/', '.'} {
		if r.skip(c) {
			return c
		}
	}
	return 0
}

// readYearFirst reads 2024-01-31, 2024/1/31 or 2024-Jan-31.
func (r *reader) readYearFirst() bool {
	r.readNumber(&r.year, 4, 4)
	separator := r.dateSeparator()
	return separator != 0 && (r.readNumber(&r.month, 1, 2) || r.readMonthName()) &&
		r.skip(separator) && r.readNumber(&r.day, 1, 2)
}

func (r *reader) readBasicDate() bool {
	return r.readNumber(&r.year, 4, 4) && r.readNumber(&r.month, 2, 2) && r.readNumber(&r.day, 2, 2)
}

// readYearLast reads 31 Jan 2024, 31/Jan/2024, 31.01.2024 or 01/31/2024. It
// asks for the order even where only one fits, so that the first row of a file
// fails and not the first ambiguous one.
func (r *reader) readYearLast(order dateOrder) error {
	r.readNumber(&r.day, 1, 2)
	r.skipOrdinal()
	separator := r.dateSeparator()
	r.skipSpaces()
	if r.readMonthName() {
		r.skipGap()
		if !r.readClosingYear(order) {
			return errShape
		}
		return nil
	}
	switch {
	case separator == 0 || !r.readNumber(&r.month, 1, 2) || !r.skip(separator) || !r.readClosingYear(order):
		return errShape
	case order == monthFirst:
		r.day, r.month = r.month, r.day
	case order == orderUnknown && separator != '.':
		return errDateOrder
	}
	return nil
}

// readClosingYear takes two digits only where the order is given, since
// otherwise the year could be the first number. Before a colon they are an hour.
func (r *reader) readClosingYear(order dateOrder) bool {
	if order != orderUnknown && r.digits() == 2 {
		return r.readShortYear() && !r.skip(':')
	}
	return r.readNumber(&r.year, 4, 4)
}

// readMonthNameFirst reads Jan 31, 2024 9:30 AM or Jan 31 09:30:00 UTC 2024.
func (r *reader) readMonthNameFirst() bool {
	if !r.readMonthName() {
		return false
	}
	r.skipGap()
	if !r.readNumber(&r.day, 1, 2) {
		return false
	}
	r.skipOrdinal()
	r.skipGap()
	if r.readNumber(&r.year, 4, 4) {
		return r.readTimeOfDay()
	}
	if !r.readClock() {
		return false
	}
	r.skipSpaces()
	if r.digits() == 0 && (!r.readZone() || !r.skipSpaces()) {
		return false
	}
	return r.readNumber(&r.year, 4, 4)
}

// readTimeOfDay reads what may follow a date: a clock, a zone, both or neither.
func (r *reader) readTimeOfDay() bool {
	if len(r.rest) == 0 || r.rest[0] == ']' {
		return true
	}
	if r.skip('T') || r.skip('t') || r.skip(':') || r.skip('_') {
		return r.readClock() && r.readEnding()
	}
	r.skip(',')
	if !r.skipSpaces() {
		// In 2024-01-31-09 the last number is more likely an hour than an offset.
		return len(r.rest) > 0 && r.rest[0] != '-' && r.readEnding()
	}
	if r.skipWord("at") {
		r.skipSpaces()
	}
	return (r.digits() == 0 || r.readClock()) && r.readEnding()
}

// readClock reads 9, 09:30, 0930, 09:30:15.25, 093015,25 or 9:30 PM.
func (r *reader) readClock() bool {
	basic := r.digits() > 2
	if !r.readNumber(&r.hour, 1, 2) {
		return false
	}
	if basic || r.skip(':') {
		if !r.readNumber(&r.minute, 2, 2) {
			return false
		}
		if basic && r.digits() > 0 || !basic && r.skip(':') {
			if !r.readNumber(&r.second, 2, 2) || (r.skip('.') || r.skip(',')) && !r.readFraction() {
				return false
			}
		}
	}
	end := r.rest
	r.skipSpaces()
	if !r.readMeridiem() {
		r.rest = end
	}
	return true
}

// readEnding reads a zone if there is one. After an offset it skips the name
// that Go (CET), Java ([Europe/Paris]) and JavaScript ((CET)) put there.
func (r *reader) readEnding() bool {
	r.skipSpaces()
	if len(r.rest) == 0 || r.rest[0] == ']' {
		return true
	}
	if !r.readZone() {
		return false
	}
	r.skipSpaces()
	if r.hasOffset && len(r.rest) > 0 {
		first := r.rest[0]
		last := r.rest[len(r.rest)-1]
		if r.letters() == len(r.rest) && len(r.rest) > 2 || first == '[' && last == ']' || first == '(' && last == ')' {
			r.rest = nil
		}
	}
	return true
}
