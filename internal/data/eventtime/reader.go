package eventtime

import (
	"bytes"
	"errors"
	"fmt"
	"time"
	"unicode"
)

var (
	monthNames = []string{
		"january", "february", "march", "april", "may", "june", "july",
		"august", "september", "october", "november", "december",
	}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

	errNoSuchTime = errors.New("there is no such date or time of day")
)

const secondsPerDay = 24 * 60 * 60

// reader takes the parts of a time off the front of a text. Each method
// reports whether its part was there.
type reader struct {
	rest []byte

	year, month, day           int
	hour, minute, second, nano int
	dayOfYear                  int // if not 0, it stands for month and day
	offset                     int // seconds east of UTC
	hasOffset                  bool
	abbreviation               []byte // of a zone, such as CET
}

func (r *reader) skip(c byte) bool {
	if len(r.rest) == 0 || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

// skipSpaces also skips no-break spaces, which Java and browsers put before AM and PM.
func (r *reader) skipSpaces() bool {
	before := len(r.rest)
	r.rest = bytes.TrimLeftFunc(r.rest, unicode.IsSpace)
	return len(r.rest) < before
}

func (r *reader) skipWord(word string) bool {
	size := r.letters()
	if size != len(word) || !startsWord(r.rest[:size], word) {
		return false
	}
	r.rest = r.rest[size:]
	return true
}

// digits counts the digits that come next.
func (r *reader) digits() (count int) {
	for count < len(r.rest) && isDigit(r.rest[count]) {
		count++
	}
	return count
}

// letters counts the letters that come next.
func (r *reader) letters() (count int) {
	for count < len(r.rest) && (r.rest[count]|0x20)-'a' < 26 {
		count++
	}
	return count
}

// startsWord reports whether letters, in either case, start a lower-case word.
func startsWord(letters []byte, word string) bool {
	for i, c := range letters {
		if i == len(word) || c|0x20 != word[i] {
			return false
		}
	}
	return true
}

func (r *reader) readNumber(into *int, minDigits, maxDigits int) bool {
	n, count := 0, 0
	for ; count < maxDigits && count < len(r.rest) && isDigit(r.rest[count]); count++ {
		n = n*10 + int(r.rest[count]-'0')
	}
	if count < minDigits {
		return false
	}
	*into, r.rest = n, r.rest[count:]
	return true
}

// readShortYear reads two digits as a year from 1969 to 2068, as POSIX does.
func (r *reader) readShortYear() bool {
	ok := r.readNumber(&r.year, 2, 2)
	r.year = 1969 + (r.year+31)%100
	return ok
}

// readName returns the position, from 1, of the name whose first three or more
// letters come next, or 0.
func (r *reader) readName(names []string) int {
	if size := r.letters(); size >= 3 {
		for i, name := range names {
			if startsWord(r.rest[:size], name) {
				r.rest = r.rest[size:]
				return i + 1
			}
		}
	}
	return 0
}

func (r *reader) readMonthName() bool {
	r.month = r.readName(monthNames)
	return r.month != 0
}

// readFraction reads digits of a second and drops those beyond the ninth.
func (r *reader) readFraction() bool {
	count := r.digits()
	r.nano = int(digitsBetween(r.rest[:count], 0, 9))
	r.rest = r.rest[count:]
	return count > 0
}

// readMeridiem reads AM or PM and turns the hour into one of 24.
func (r *reader) readMeridiem() bool {
	if r.hour > 12 {
		return false
	}
	switch {
	case r.skipWord("am"):
		r.hour %= 12
	case r.skipWord("pm"):
		r.hour = r.hour%12 + 12
	default:
		return false
	}
	return true
}

// readOffset reads Z, UTC, GMT, +01, +0100, +01:00, +01:00:00 or GMT+01:00.
func (r *reader) readOffset() bool {
	if r.skipWord("z") || r.skipWord("utc") || r.skipWord("gmt") || r.skipWord("ut") {
		r.hasOffset = true
	}
	sign := 1
	if r.skip('-') {
		sign = -1
	} else if !r.skip('+') {
		return r.hasOffset
	}
	var hours, minutes, secs int
	hourDigits := 2
	if r.digits() == 3 {
		hourDigits = 1
	}
	r.hasOffset = r.readNumber(&hours, 1, hourDigits) && hours < 24
	for _, part := range [...]*int{&minutes, &secs} {
		if r.skip(':') || r.digits() > 0 {
			r.hasOffset = r.hasOffset && r.readNumber(part, 2, 2) && *part < 60
		}
	}
	r.offset = sign * (hours*3600 + minutes*60 + secs)
	return r.hasOffset
}

// readZone reads an offset or the abbreviation of a zone.
func (r *reader) readZone() bool {
	start := r.rest
	if r.readOffset() {
		return true
	}
	r.rest = start
	size := r.letters()
	if size < 3 || size > 5 {
		return false
	}
	r.abbreviation, r.rest = r.rest[:size], r.rest[size:]
	return true
}

// exists allows a leap second, and 24:00:00 for the end of a day.
func (r *reader) exists() bool {
	endOfDay := r.hour == 24 && r.minute|r.second|r.nano == 0
	if r.hour > 23 && !endOfDay || r.minute > 59 || r.second > 60 || r.month < 1 || r.month > 12 || r.day < 1 {
		return false
	}
	if r.dayOfYear > 365 && time.Date(r.year, 1, r.dayOfYear, 0, 0, 0, 0, time.UTC).Year() != r.year {
		return false
	}
	return r.day <= 28 || time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC).Day() == r.day
}

// instant returns the time that was read, which is in zone unless it has an
// offset. A repeated local time is its first instant, and a skipped one is read
// as if the clocks had not changed yet.
func (r *reader) instant(zone *time.Location) (Reading, error) {
	if !r.exists() {
		return Reading{}, errNoSuchTime
	}
	month, day := r.month, r.day
	if r.dayOfYear != 0 {
		month, day = 1, r.dayOfYear
	}
	wall := time.Date(r.year, time.Month(month), day, r.hour, r.minute, r.second, 0, time.UTC).Unix()
	at := func(offset int) time.Time { return time.Unix(wall-int64(offset), int64(r.nano)).UTC() }
	switch {
	case r.hasOffset:
		return Reading{Time: at(r.offset)}, nil
	case zone == MixedZones:
		return Reading{}, errMixedZones
	case zone == time.UTC && r.abbreviation == nil:
		return Reading{Time: at(0), Local: true}, nil
	}
	inUse := func(offset int) bool {
		name, actual := at(offset).In(zone).Zone()
		return actual == offset && (r.abbreviation == nil || bytes.EqualFold(r.abbreviation, []byte(name)))
	}
	_, before := at(secondsPerDay).In(zone).Zone()
	_, after := at(-secondsPerDay).In(zone).Zone()
	reading := Reading{Time: at(before), Local: r.abbreviation == nil}
	switch {
	case inUse(before):
		if after != before && inUse(after) {
			reading.Repeat = at(after).Sub(reading.Time)
		}
	case inUse(after):
		reading.Time = at(after)
	case r.abbreviation != nil:
		// Abbreviations are not unique: CST is used in Chicago, Havana and Shanghai.
		return Reading{}, fmt.Errorf("%s is not in use in %s at that time; set zone to a place that uses it", string(r.abbreviation), zone.String())
	}
	return reading, nil
}
