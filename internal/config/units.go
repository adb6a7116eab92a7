package config

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/garnish/pipeline"
)

// maxMonths is about the longest that a duration can be.
const maxMonths = 292 * 12

var (
	quantity = regexp.MustCompile(`^([0-9]{1,40}(?:\.[0-9]{1,40})?|\.[0-9]{1,40}) *([a-zA-Zµ]*) *`)

	calendarLength = regexp.MustCompile(`^([0-9]{1,9}) *(mo|y)$`)

	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
	sizeUnits = map[string]int64{
		"": 1, "b": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

// ParseDuration reads a duration such as 500ms, 7d or 1h30m. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	if rest == "0" {
		return 0, nil
	}
	total := new(big.Int)
	for {
		m := quantity.FindStringSubmatch(rest)
		if m == nil || durationUnits[m[2]] == 0 {
			return 0, fmt.Errorf("%q is not a duration; write a number and a unit, as in 500ms, 30s, 5m, 24h or 7d", text)
		}
		total.Add(total, scale(m[1], int64(durationUnits[m[2]])))
		rest = rest[len(m[0]):]
		if rest == "" {
			break
		}
	}
	if !total.IsInt64() {
		return 0, fmt.Errorf("%q is too long; the most is 292 years", text)
	}
	return time.Duration(total.Int64()), nil
}

// parseLength reads a duration, or whole months or years. Either may be negative.
func parseLength(text string) (time.Duration, error) {
	size, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	length, err := parseUnsignedLength(size)
	if negative {
		length = -length
	}
	return length, err
}

func parseUnsignedLength(text string) (time.Duration, error) {
	m := calendarLength.FindStringSubmatch(text)
	if m == nil && (strings.Contains(text, "mo") || strings.HasSuffix(text, "y")) {
		return 0, fmt.Errorf("%q is not a length; write a duration, as in 24h or 7d, or only whole months or years, as in 3mo or 1y", text)
	}
	if m == nil {
		return ParseDuration(text)
	}
	months := scale(m[1], 1).Int64()
	if m[2] == "y" {
		months *= 12
	}
	if months > maxMonths {
		return 0, fmt.Errorf("%q is too long; the most is 292 years", text)
	}
	return time.Duration(months) * pipeline.Month, nil
}

// Months returns how many months of the calendar a window's length or offset stands
// for, or 0 if it is a fixed length.
func Months(length time.Duration) int {
	if length%pipeline.Month != 0 {
		return 0
	}
	return int(length / pipeline.Month)
}

// ParseSize reads a number of bytes such as 256MiB or 2GB. A unit of one
// letter, as in 512m, is a power of 1024.
func ParseSize(text string) (int64, error) {
	trimmed := strings.ToLower(strings.TrimSpace(text))
	m := quantity.FindStringSubmatch(trimmed)
	if m == nil || m[0] != trimmed || sizeUnits[m[2]] == 0 {
		return 0, fmt.Errorf("%q is not a size; write a number and a unit, as in 256MiB or 2GB", text)
	}
	size := scale(m[1], sizeUnits[m[2]])
	if !size.IsInt64() {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return size.Int64(), nil
}

// scale multiplies a number that quantity has matched, rounding down.
func scale(number string, unit int64) *big.Int {
	whole, fraction, _ := strings.Cut(number, ".")
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(len(fraction))), nil)
	return n.Quo(n.Mul(n, big.NewInt(unit)), divisor)
}

func parseFraction(text string) (*float64, error) {
	fraction, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if inRange := fraction >= 0 && fraction <= 1; err != nil || !inRange {
		return nil, fmt.Errorf("%q is not a number from 0 to 1; write 0.95 for the 95th percentile", text)
	}
	return &fraction, nil
}

// parseShare insists on the percent sign, since 1 could mean 1% or all.
func parseShare(text string) (*float64, error) {
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !hasSign && percent != 0 {
		return nil, fmt.Errorf("%q is not a percentage; write it as in 50%%", text)
	}
	return new(percent / 100), nil
}
