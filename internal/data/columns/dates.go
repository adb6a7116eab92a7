package columns

import (
	"bytes"
	"slices"
	"strconv"
	"time"
)

// CouldBeDays reports whether a time is more likely a spreadsheet's count of days
// than an epoch number.
func CouldBeDays(text []byte) bool {
	// As days these are the years 1990 to 2049, and as seconds a few hours of 1 January 1970.
	const earliest, latest = 32874, 54789
	days, err := strconv.ParseFloat(string(bytes.Replace(text, []byte(","), []byte("."), 1)), 64)
	return err == nil && earliest <= days && days < latest
}

// DateAdvice ends the message for a time of which CouldBeDate holds.
const DateAdvice = "could be a date or a count since 1970; set time_format to a layout such as %d%m%Y or %Y%m%d, or to unix or unix_ms"

var compactLayouts = []string{"060102", "020106", "010206", "200601", "20060102", "02012006", "01022006", "200601021504", "20060102150405"}

// CouldBeDate reports whether a time could be a date without separators, such as
// 240131. As an epoch number it is before 1977, or centuries ahead.
func CouldBeDate(text []byte) bool {
	if len(text) == len("1022024") {
		text = append([]byte{'0'}, text...) // a spreadsheet has dropped the zero
	}
	return slices.ContainsFunc(compactLayouts, func(layout string) bool {
		date, err := time.Parse(layout, string(text))
		return err == nil && date.Year() >= 1950 && date.Year() < 2100
	})
}
