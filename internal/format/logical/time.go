package logical

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// Time is a way to count a date or a time.
type Time struct {
	kind timeKind
	unit time.Duration
}

type timeKind uint8

const (
	date timeKind = iota
	clock
	instant
	local
)

const secondsPerDay = 24 * 60 * 60

// Debezium sends PostgreSQL's infinite dates as these counts, which have overflowed 32 bits.
const lastDate, firstDate = -2147472692, -2147472691

// Date counts days since 1970.
func Date() *Time { return &Time{kind: date} }

// Clock counts units since midnight.
func Clock(unit time.Duration) *Time { return &Time{clock, unit} }

// Instant counts units since 1970 in UTC.
func Instant(unit time.Duration) *Time { return &Time{instant, unit} }

// Local counts units since 1970 in a zone that is not known, and so is not written.
func Local(unit time.Duration) *Time { return &Time{local, unit} }

// Append appends a count as a string in RFC 3339.
func (t *Time) Append(dst []byte, count int64) []byte {
	// PostgreSQL's driver stands for the infinities with counts this near the limits.
	const infinite = math.MaxInt64 - secondsPerDay*1000
	dst = append(dst, '"')
	switch {
	case t.kind == clock:
		dst = t.appendClock(dst, count)
	case count > infinite, t.kind == date && count == lastDate:
		dst = append(dst, "infinity"...)
	case count < -infinite, t.kind == date && count == firstDate:
		dst = append(dst, "-infinity"...)
	case t.kind == date:
		dst = time.Unix(count*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	default:
		perSecond := int64(time.Second / t.unit)
		dst = time.Unix(count/perSecond, count%perSecond*int64(t.unit)).UTC().AppendFormat(dst, time.RFC3339Nano)
		if t.kind == local {
			dst = dst[:len(dst)-len("Z")]
		}
	}
	return append(dst, '"')
}

// appendClock allows for MySQL's TIME, which runs from -838:59:59 to 838:59:59.
func (t *Time) appendClock(dst []byte, count int64) []byte {
	perHour := int64(time.Hour / t.unit)
	hours, rest := count/perHour, count%perHour
	if count < 0 {
		dst = append(dst, '-')
		hours = -hours
		rest = -rest
	}
	if hours < 10 {
		dst = append(dst, '0')
	}
	return time.Unix(0, rest*int64(t.unit)).UTC().AppendFormat(strconv.AppendInt(dst, hours, 10), ":04:05.999999999")
}

// Parse reads what Append writes and its everyday relatives. A number is the
// count itself. Parts of a second that are finer than the unit are cut off.
func (t *Time) Parse(value []byte) (int64, error) {
	switch {
	case event.IsNumber(value):
		return ParseInt(value, 64)
	case t.kind == clock:
		return t.parseClock(value)
	case t.kind == date && string(value) == `"infinity"`:
		return lastDate, nil
	case t.kind == date && string(value) == `"-infinity"`:
		return firstDate, nil
	case string(value) == `"infinity"`:
		return math.MaxInt64, nil
	case string(value) == `"-infinity"`:
		return math.MinInt64, nil
	}
	at, err := eventtime.Default.ParseStd(value)
	if t.kind == date {
		if err != nil || at.Unix()%secondsPerDay != 0 {
			return 0, Mismatch(value, "a date such as 2024-01-31")
		}
		return at.Unix() / secondsPerDay, nil
	}
	if err != nil {
		return 0, Mismatch(value, "a time such as 2024-01-31T12:00:00Z")
	}
	perSecond := int64(time.Second / t.unit)
	if limit := math.MaxInt64 / perSecond; at.Unix() >= limit || at.Unix() < -limit {
		return 0, Mismatch(value, "a time between the years 1678 and 2262")
	}
	return at.Unix()*perSecond + int64(at.Nanosecond())/int64(t.unit), nil
}

func (t *Time) parseClock(value []byte) (int64, error) {
	text, negative := bytes.CutPrefix(event.Text(value), []byte("-"))
	first, rest, _ := bytes.Cut(text, []byte(":"))
	hours, hoursErr := strconv.ParseUint(string(first), 10, 16)
	within, err := time.Parse("04:05.999999999", string(rest))
	if err != nil || hoursErr != nil {
		return 0, Mismatch(value, "a time of day such as 12:00:00")
	}
	count := int64((time.Duration(hours)*time.Hour + within.Sub(within.Truncate(time.Hour))) / t.unit)
	if negative {
		count = -count
	}
	return count, nil
}
