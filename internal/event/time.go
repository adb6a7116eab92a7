package event

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // zones must work where the system has no database of them
)

var (
	earliest = MinTime.Std()
	latest   = MaxTime.Std()
)

// TimeOf returns t as a Time, or MinTime or MaxTime if it lies beyond them.
func TimeOf(t time.Time) Time {
	switch {
	case t.Before(earliest):
		return MinTime
	case t.After(latest):
		return MaxTime
	}
	return Time(t.UnixNano())
}

// Std returns the instant in UTC.
func (t Time) Std() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns t+d, stopping at MinTime and MaxTime. NoTime stays NoTime.
func (t Time) Add(d time.Duration) Time {
	switch sum := t + Time(d); {
	case t == NoTime:
		return NoTime
	case d > 0 && sum < t:
		return MaxTime
	case d < 0 && sum > t:
		return MinTime
	default:
		return max(sum, MinTime)
	}
}

// AppendRFC3339 appends the instant in UTC, with no quotes and with as many
// digits of a second as it needs.
func (t Time) AppendRFC3339(dst []byte) []byte { return t.Std().AppendFormat(dst, time.RFC3339Nano) }

// LoadZone returns the zone with an IANA name or a fixed offset such as +05:30.
// The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if r := (timeReader{rest: []byte(name)}); r.readOffset() && len(r.rest) == 0 {
		if r.offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, r.offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown zone %q; use a name such as Europe/Berlin or an offset such as +01:00", name)
	}
	return zone, nil
}

// TimeParser reads times from values. It is safe for concurrent use.
type TimeParser struct {
	zone   *time.Location
	format string
	unit   epochUnit
	order  dateOrder
	layout string // with its shorthands spelled out
}

// NewTimeParser returns a parser for times that are in zone unless they carry
// an offset. The format is empty, to tell each time by its shape, or unix,
// unix_ms, unix_us, unix_ns, excel, day_first, month_first or a strftime layout.
func NewTimeParser(format, zone string) (*TimeParser, error) {
	location, err := LoadZone(zone)
	if err != nil {
		return nil, err
	}
	p := &TimeParser{zone: location, format: format}
	switch format {
	case "":
	case "unix":
		p.unit = seconds
	case "unix_ms":
		p.unit = milliseconds
	case "unix_us":
		p.unit = microseconds
	case "unix_ns":
		p.unit = nanoseconds
	case "excel":
		p.unit = excelDays
	case "day_first":
		p.order = dayFirst
	case "month_first":
		p.order = monthFirst
	default:
		if p.layout, err = expandLayout(format); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Parse returns the time that a value holds. Null and absent are errors.
func (p *TimeParser) Parse(value []byte) (Time, error) {
	if p.format == "" {
		if t, ok := parseUTC(value); ok {
			return t, nil
		}
	}
	t, err := p.ParseStd(value)
	if err != nil {
		return NoTime, err
	}
	return TimeOf(t), nil
}

// ParseStd is Parse without the bounds of Time. The result is in UTC.
func (p *TimeParser) ParseStd(value []byte) (time.Time, error) {
	switch {
	case len(value) == 0:
		return time.Time{}, errors.New("the time is absent")
	case value[0] == 'n':
		return time.Time{}, errors.New("the time is null")
	case value[0] != '"' && value[0] != '-' && !isDigit(value[0]):
		return time.Time{}, fmt.Errorf("a time must be text or a number, not %s", KindOf(value))
	}
	text := trimBlanks(Text(value))
	t, err := p.parseText(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot read %.60q as a time: %w", string(text), err)
	}
	return t.UTC(), nil
}

func (p *TimeParser) parseText(text []byte) (time.Time, error) {
	r := timeReader{rest: text, month: 1, day: 1}
	switch {
	case p.layout != "":
		if !r.readLayout(p.layout) {
			return time.Time{}, fmt.Errorf("it does not fit the time_format %q", p.format)
		}
	case p.unit == excelDays && IsNumber(text):
		if err := r.readSerial(text); err != nil {
			return time.Time{}, err
		}
	case IsNumber(text):
		return parseEpoch(text, p.unit)
	case p.unit != unitBySize:
		return time.Time{}, fmt.Errorf("the time_format %s needs a number", p.format)
	default:
		if err := r.readAnyShape(p.order); err != nil {
			return time.Time{}, err
		}
	}
	return r.instant(p.zone)
}

func trimBlanks(text []byte) []byte {
	text = text[skipSpace(text, 0):]
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}
