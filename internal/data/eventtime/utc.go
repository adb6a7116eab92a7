package eventtime

import (
	"example.com/garnish/internal/data/event"
)

// This file is the time parser's fast lane, for the form that machines write:
// "2024-01-31T09:30:00Z", with up to nine digits of a second.

// parseUTC reports false for anything else, valid or not.
func parseUTC(value []byte) (event.Time, bool) {
	const wholeSeconds = len(`"2024-01-31T09:30:00Z"`)
	last := len(value) - 1
	if len(value) < wholeSeconds || value[0] != '"' || value[last-1] != 'Z' ||
		value[5] != '-' || value[8] != '-' || value[11] != 'T' || value[14] != ':' || value[17] != ':' {
		return event.NoTime, false
	}
	year := twoDigits(value[1:])*100 + twoDigits(value[3:])
	month := twoDigits(value[6:])
	day := twoDigits(value[9:])
	hour := twoDigits(value[12:])
	minute := twoDigits(value[15:])
	second := twoDigits(value[18:])
	nanos, ok := fractionNanos(value[20 : last-1])
	if !ok || year < 1970 || year > 2099 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59 {
		return event.NoTime, false
	}
	if day > daysBefore(year, month+1)-daysBefore(year, month) {
		return event.NoTime, false
	}
	days := (year-1970)*365 + (year-1969)/4 + daysBefore(year, month) + day - 1
	return event.Time((((days*24+hour)*60+minute)*60+second)*1e9 + nanos), true
}

// twoDigits returns a number too large for any field if there are not two digits.
func twoDigits(text []byte) int64 {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return 1 << 20
	}
	return int64(tens)*10 + int64(ones)
}

func fractionNanos(text []byte) (nanos int64, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	if len(text) < 2 || len(text) > 10 || text[0] != '.' {
		return 0, false
	}
	for _, c := range text[1:] {
		if !isDigit(c) {
			return 0, false
		}
		nanos = nanos*10 + int64(c-'0')
	}
	for range 10 - len(text) {
		nanos *= 10
	}
	return nanos, true
}

var daysBeforeMonth = [...]int64{1: 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// daysBefore holds from 1970 to 2099, when every fourth year is a leap year.
func daysBefore(year, month int64) int64 {
	if month > 2 && year%4 == 0 {
		return daysBeforeMonth[month] + 1
	}
	return daysBeforeMonth[month]
}
