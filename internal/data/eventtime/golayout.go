package eventtime

import (
	"fmt"
	"strings"
	"time"
)

// This file reads times by a Go layout. Go only takes the text apart: it would
// invent an offset for a zone's name, and may move a skipped midnight to the day before.

// IsGoLayout reports whether a format is written as Go's reference time.
func IsGoLayout(format string) bool {
	return !strings.Contains(format, "%") && (strings.Contains(format, "06") || strings.Contains(format, "04"))
}

// NewGoParser returns a parser for times in a Go layout.
func NewGoParser(layout string) (*Parser, error) {
	if !strings.Contains(layout, "06") {
		return nil, fmt.Errorf("the layout %q has no year; put one before the text, as in date('2024 ' + x, '2006 %[1]s')", layout)
	}
	return &Parser{zone: time.UTC, format: layout, goLayout: true}, nil
}

func (r *reader) readGoLayout(layout string) error {
	t, err := time.ParseInLocation(layout, string(r.rest), time.UTC)
	if err != nil {
		return fmt.Errorf("it does not fit the layout %q", layout)
	}
	name, _ := t.Zone()
	t = t.UTC()
	year, month, day := t.Date()
	*r = reader{year: year, month: int(month), day: day, nano: t.Nanosecond()}
	r.hour, r.minute, r.second = t.Clock()
	switch {
	case strings.Contains(layout, "-07"), strings.Contains(layout, "Z07"), spellsUTC(layout):
		r.hasOffset = true
	case strings.Contains(layout, "MST"):
		r.rest = []byte(name)
		if !r.readZone() {
			return fmt.Errorf("%s is no known zone", name)
		}
	}
	return nil
}
