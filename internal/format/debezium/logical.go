package debezium

import (
	"fmt"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

// converter appends the plain JSON for a value of a logical type that is not null.
type converter func(dst, value []byte) ([]byte, error)

// The names that Kafka Connect schemas give to decimals.
const (
	DecimalType         = "org.apache.kafka.connect.data.Decimal"
	VariableDecimalType = "io.debezium.data.VariableScaleDecimal"
)

// times takes a column with no zone to be in UTC, as Debezium did to count it.
var times = map[string]*logical.Time{
	"io.debezium.time.Date":              logical.Date(),
	"org.apache.kafka.connect.data.Date": logical.Date(),

	"io.debezium.time.Time":              logical.Clock(time.Millisecond),
	"io.debezium.time.MicroTime":         logical.Clock(time.Microsecond),
	"io.debezium.time.NanoTime":          logical.Clock(time.Nanosecond),
	"org.apache.kafka.connect.data.Time": logical.Clock(time.Millisecond),

	"io.debezium.time.Timestamp":              logical.Instant(time.Millisecond),
	"io.debezium.time.MicroTimestamp":         logical.Instant(time.Microsecond),
	"io.debezium.time.NanoTimestamp":          logical.Instant(time.Nanosecond),
	"org.apache.kafka.connect.data.Timestamp": logical.Instant(time.Millisecond),
}

// localTimes are the types of a column with no zone, for a source that has one to give them.
var localTimes = map[string]*logical.Time{
	"io.debezium.time.Timestamp":      logical.Local(time.Millisecond),
	"io.debezium.time.MicroTimestamp": logical.Local(time.Microsecond),
	"io.debezium.time.NanoTimestamp":  logical.Local(time.Nanosecond),
}

// Zoning says which timestamps are written without an offset, to be read in their source's zone.
type Zoning uint8

const (
	// Unzoned is for a source with no zone, whose timestamps are all in UTC.
	Unzoned Zoning = iota
	// Zoned leaves the offset off Debezium's own types for a column with no zone.
	Zoned
	// ZonedChanges leaves it off Connect's Timestamp too. Other connectors send an instant
	// in that, but Debezium, under time.precision.mode=connect, a column with no zone.
	ZonedChanges
)

// ZoningOf returns that of a source, whose records may be Debezium's changes.
func ZoningOf(zones event.Zones, ofChanges bool) Zoning {
	switch {
	case zones.Local == nil:
		return Unzoned
	case ofChanges:
		return ZonedChanges
	}
	return Zoned
}

// TimeType returns how the Kafka Connect type with this name counts time, or nil.
func TimeType(name string, zoning Zoning) *logical.Time {
	if zoning == ZonedChanges && name == "org.apache.kafka.connect.data.Timestamp" {
		return localTimes["io.debezium.time.Timestamp"]
	}
	if zoning != Unzoned && localTimes[name] != nil {
		return localTimes[name]
	}
	return times[name]
}

// AppendDecimal is logical.AppendDecimal, except that the placeholder for an
// unchanged column stays one.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, error) {
	if string(unscaled) == unavailable {
		return logical.AppendBase64(dst, unscaled), nil
	}
	return logical.AppendDecimal(dst, unscaled, scale)
}

// appendDecimal reads a decimal in base64. A number, from
// decimal.format=NUMERIC, is already right.
func appendDecimal(dst, value []byte, scale int) ([]byte, error) {
	if event.IsNumber(value) {
		return append(dst, value...), nil
	}
	var scratch [48]byte
	unscaled, err := logical.AppendBytes(scratch[:0], value)
	if err == nil {
		dst, err = logical.AppendDecimal(dst, unscaled, scale)
	}
	if err != nil {
		return nil, fmt.Errorf("%.40s is not a decimal in base64", value)
	}
	return dst, nil
}

func appendVariableDecimal(dst, value []byte) ([]byte, error) {
	unscaled := event.Member(value, "value")
	if unscaled == nil {
		return nil, fmt.Errorf("%.40s is not a decimal with a scale and a value", value)
	}
	if IsPlaceholder(unscaled) {
		return append(dst, unscaled...), nil
	}
	scale, err := parseScale(event.Member(value, "scale"))
	if err != nil {
		return nil, err
	}
	return appendDecimal(dst, unscaled, scale)
}

// counted converts a count of days or of parts of a second to text.
func counted(t *logical.Time) converter {
	return func(dst, value []byte) ([]byte, error) {
		count, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%.40s is not the integer that the schema promises for a date or time", value)
		}
		return t.Append(dst, count), nil
	}
}
