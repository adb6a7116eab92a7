// Package eventtime reads times from values: by their shape, by a layout or as
// epoch numbers, and in the zone that applies where they carry no offset.
package eventtime

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/garnish/internal/data/event"
)

// Parser reads times from values. It is safe for concurrent use.
type Parser struct {
	zone   *time.Location
	format string
	unit   epochUnit
	order  dateOrder
	layout string // with its shorthands spelled out

	goLayout bool // format is a Go layout
}

// Reading is a time, and how its text placed it.
type Reading struct {
	Time time.Time // in UTC
	// Local says that the text gave no offset, so that a zone placed it.
	Local bool
	// Repeat is, for a local time that the clocks show twice, how much later the second is.
	Repeat time.Duration
}

// Default tells each time by its shape, and takes one with no offset as UTC.
var Default = ParserIn(time.UTC)

// ParserIn returns a parser that tells each time by its shape. A nil zone is UTC.
func ParserIn(zone *time.Location) *Parser { return &Parser{zone: cmp.Or(zone, time.UTC)} }

// NewParser returns a parser for times that are in zone, or else in UTC, unless
// they carry an offset. The format is empty, to tell each time by its shape, or unix,
// unix_ms, unix_us, unix_ns, unix_days, excel, day_first, month_first or a strftime layout.
func NewParser(format string, zone *time.Location) (*Parser, error) {
	p := &Parser{zone: cmp.Or(zone, time.UTC), format: format}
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
	case "unix_days":
		p.unit = epochDays
	case "excel":
		p.unit = excelDays
	case "day_first":
		p.order = dayFirst
	case "month_first":
		p.order = monthFirst
	default:
		layout, err := expandLayout(format)
		if err != nil {
			return nil, err
		}
		p.layout = layout
	}
	return p, nil
}

// Parse returns the time that a value holds. Null and absent are errors.
func (p *Parser) Parse(value []byte) (event.Time, error) {
	if p.format == "" {
		if t, ok := parseUTC(value); ok {
			return t, nil
		}
	}
	t, err := p.ParseStd(value)
	if err != nil {
		return event.NoTime, err
	}
	return event.TimeOf(t), nil
}

// ParseStd is Parse without the bounds of Time. The result is in UTC.
func (p *Parser) ParseStd(value []byte) (time.Time, error) {
	reading, err := p.Read(value, nil)
	return reading.Time, err
}

// Read is ParseStd with more to say. A zone that is not nil replaces the parser's.
func (p *Parser) Read(value []byte, zone *time.Location) (Reading, error) {
	switch {
	case len(value) == 0:
		return Reading{}, errors.New("the time is absent")
	case value[0] == 'n':
		return Reading{}, errors.New("the time is null")
	case value[0] != '"' && value[0] != '-' && !isDigit(value[0]):
		return Reading{}, fmt.Errorf("a time must be text or a number, not %s", event.KindOf(value))
	}
	text := trimBlanks(event.Text(value))
	reading, err := p.readText(text, cmp.Or(zone, p.zone))
	if err != nil {
		return Reading{}, fmt.Errorf("cannot read %.60q as a time: %w", string(text), err)
	}
	return reading, nil
}

func (p *Parser) readText(text []byte, zone *time.Location) (Reading, error) {
	r := reader{rest: text, month: 1, day: 1}
	var err error
	switch {
	case p.goLayout:
		err = r.readGoLayout(p.format)
	case p.layout != "":
		if !r.readLayout(p.layout) {
			err = fmt.Errorf("it does not fit the time_format %q", p.format)
		}
	case p.unit == excelDays && event.IsNumber(text):
		err = r.readSerial(text)
	case p.unit == epochDays && event.IsNumber(text):
		err = r.readDays(text)
	case event.IsNumber(text):
		t, err := parseEpoch(text, p.unit)
		return Reading{Time: t.UTC()}, err
	case p.unit != unitBySize:
		err = fmt.Errorf("the time_format %s needs a number", p.format)
	default:
		err = r.readAnyShape(p.order)
	}
	if err != nil {
		return Reading{}, err
	}
	return r.instant(zone)
}

func trimBlanks(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t' || text[0] == '\r' || text[0] == '\n') {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func isDigit(c byte) bool { return c-'0' <= 9 }
