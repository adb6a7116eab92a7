package eventtime

import (
	"errors"
	"math"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
)

// epochUnit is what an epoch number counts.
type epochUnit int

const (
	unitBySize epochUnit = iota
	seconds
	milliseconds
	microseconds
	nanoseconds
	excelDays
	epochDays
)

// maxSecondDigits reaches the year 5138 in seconds. One digit more is March
// 1973 in milliseconds, and so on for each smaller unit.
const maxSecondDigits = 11

var (
	errDateOrEpoch = errors.New("it could be a date or an epoch number; set time_format to a layout such as %Y%m%d or to a unit such as unix")
	errEpochRange  = errors.New("it is after the year 9999 or before the year 0; check the unit in time_format")
)

// parseEpoch reads a valid JSON number exactly, down to the nanosecond.
func parseEpoch(number []byte, unit epochUnit) (time.Time, error) {
	var scratch [40]byte
	d := event.ParseScientific(scratch[:0], number)
	if unit == unitBySize {
		if looksLikeDate(number) {
			return time.Time{}, errDateOrEpoch
		}
		unit = min(seconds+epochUnit(max(d.Point-maxSecondDigits+2, 0)/3), nanoseconds)
	}
	point := d.Point - 3*int(unit-seconds)
	if point > maxSecondDigits+1 {
		return time.Time{}, errEpochRange
	}
	sign := int64(d.Sign)
	second := sign * digitsBetween(d.Digits, 0, point)
	nano := sign * digitsBetween(d.Digits, point, point+9)
	const year0, year10000 = -62167219200, 253402300800
	if second < year0 || second >= year10000 {
		return time.Time{}, errEpochRange
	}
	return time.Unix(second, nano), nil
}

// readSerial reads a spreadsheet's count of days, to the millisecond. It is a
// local time. Before March 1900, spreadsheets do not agree on it.
func (r *reader) readSerial(number []byte) error {
	const march1900, year10000, year1970 = 61, 2_958_466, 25_569
	days, err := strconv.ParseFloat(string(number), 64)
	if err != nil || days < march1900 || days >= year10000 {
		return errors.New("the time_format excel needs a count of days, such as 45292 for 2024-01-01")
	}
	t := time.UnixMilli(int64(math.Round((days - year1970) * secondsPerDay * 1000))).UTC()
	r.year = t.Year()
	r.month = int(t.Month())
	r.day = t.Day()
	r.hour = t.Hour()
	r.minute = t.Minute()
	r.second = t.Second()
	r.nano = t.Nanosecond()
	return nil
}

// readDays reads a count of days since 1970. It is a local date.
func (r *reader) readDays(number []byte) error {
	const year0, year10000 = -719_528, 2_932_897
	days, err := strconv.ParseInt(string(number), 10, 64)
	if err != nil || days < year0 || days >= year10000 {
		return errors.New("the time_format unix_days needs a whole count of days, such as 19723 for 2024-01-01")
	}
	t := time.Unix(days*secondsPerDay, 0).UTC()
	r.year = t.Year()
	r.month = int(t.Month())
	r.day = t.Day()
	return nil
}

// digitsBetween reads digits[from:to], with zeros on either side of digits.
func digitsBetween(digits []byte, from, to int) (n int64) {
	for i := from; i < to; i++ {
		n *= 10
		if i >= 0 && i < len(digits) {
			n += int64(digits[i] - '0')
		}
	}
	return n
}

// looksLikeDate reports whether number reads as YYYYMMDD, YYYYMMDDhhmm or
// YYYYMMDDhhmmss in the years 1900 to 2099.
func looksLikeDate(number []byte) bool {
	r := reader{rest: number}
	size := len(number)
	if size != 8 && size != 12 && size != 14 || r.digits() != size {
		return false
	}
	return r.readBasicDate() && (len(r.rest) == 0 || r.readClock()) && 1900 <= r.year && r.year < 2100 && r.exists()
}
