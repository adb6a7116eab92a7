package inferred

import "math"

// SecondsPerDay turns a date's Seconds into days.
const SecondsPerDay = 24 * 60 * 60

// Time is a date or a time, counted from 1970.
type Time struct {
	Kind           Kind // Date, Instant or LocalTime; Text for anything else
	Seconds, Nanos int64
}

// IsDistant reports whether 64 bits cannot count the time in nanoseconds.
func (t Time) IsDistant() bool {
	const limit = math.MaxInt64/1_000_000_000 - 1
	return t.Seconds > limit || t.Seconds < -limit
}

var notATime = Time{Kind: Text}

// ParseTime reads the JSON string with which text starts, in the forms of RFC 3339:
// a date, or a time with or without a zone. It also returns the size of the string.
func ParseTime(text []byte) (t Time, size int) {
	const dateEnd, secondsEnd = len(`"2024-01-31`), len(`"2024-01-31T09:30:00`)
	if len(text) <= dateEnd || text[0] != '"' || text[5] != '-' || text[8] != '-' {
		return notATime, 0
	}
	days, ok := daysOf(twoDigits(text[1], text[2])*100+twoDigits(text[3], text[4]), twoDigits(text[6], text[7]), twoDigits(text[9], text[10]))
	if ok && text[dateEnd] == '"' {
		return Time{Kind: Date, Seconds: days * SecondsPerDay}, dateEnd + 1
	}
	if !ok || len(text) <= secondsEnd || text[dateEnd] != 'T' || text[14] != ':' || text[17] != ':' {
		return notATime, 0
	}
	hour := twoDigits(text[12], text[13])
	minute := twoDigits(text[15], text[16])
	second := twoDigits(text[18], text[19])
	if hour > 23 || minute > 59 || second > 59 {
		return notATime, 0
	}
	nanos, fractionBytes := fractionOf(text[secondsEnd:])
	kind, offset, zoneBytes := zoneOf(text[secondsEnd+fractionBytes:])
	if kind == Text {
		return notATime, 0
	}
	seconds := days*SecondsPerDay + hour*3600 + minute*60 + second - offset
	return Time{Kind: kind, Seconds: seconds, Nanos: nanos}, secondsEnd + fractionBytes + zoneBytes
}

// twoDigits returns a number too large for any field if these are not digits.
func twoDigits(tens, ones byte) int64 {
	if tens-'0' > 9 || ones-'0' > 9 {
		return 1 << 20
	}
	return int64(tens-'0')*10 + int64(ones-'0')
}

var daysBeforeMonth = [...]int64{1: 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func daysOf(year, month, day int64) (days int64, ok bool) {
	const daysBefore1970 = 719_162
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	first, next := daysBeforeMonth[month], daysBeforeMonth[month+1]
	isLeap := year%4 == 0 && (year%100 != 0 || year%400 == 0)
	if isLeap && month >= 2 {
		next++
	}
	if isLeap && month > 2 {
		first++
	}
	past := uint32(year - 1)
	return int64(past*365+past/4-past/100+past/400) + first + day - 1 - daysBefore1970, first+day <= next
}

// fractionOf reads a point and one to nine digits, if they are there.
func fractionOf(text []byte) (nanos int64, size int) {
	if len(text) < 2 || text[0] != '.' || text[1]-'0' > 9 {
		return 0, 0
	}
	unit := int64(1e9)
	for size = 1; size < len(text) && size <= 9 && text[size]-'0' <= 9; size++ {
		unit /= 10
		nanos += unit * int64(text[size]-'0')
	}
	return nanos, size
}

// zoneOf reads what follows the seconds, with the closing quote.
func zoneOf(text []byte) (kind Kind, offset int64, size int) {
	const offsetBytes = len(`+01:00"`)
	switch {
	case len(text) >= 1 && text[0] == '"':
		return LocalTime, 0, 1
	case len(text) >= 2 && text[0] == 'Z' && text[1] == '"':
		return Instant, 0, 2
	case len(text) < offsetBytes || text[0] != '+' && text[0] != '-' || text[3] != ':' || text[6] != '"':
		return Text, 0, 0
	}
	hours, minutes := twoDigits(text[1], text[2]), twoDigits(text[4], text[5])
	if hours > 23 || minutes > 59 {
		return Text, 0, 0
	}
	offset = hours*3600 + minutes*60
	if text[0] == '-' {
		offset = -offset
	}
	return Instant, offset, offsetBytes
}
