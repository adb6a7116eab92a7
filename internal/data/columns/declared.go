// Package columns reads one cell of a table as people and spreadsheets write it:
// numbers with marks and signs, words for true and for no value, dates as counts.
package columns

import (
	"example.com/garnish/internal/data/event"
)

// AppendAs appends as JSON a text that is declared a "number" or a "boolean", in
// any spelling that a cell may have. It appends nothing unless the text fits.
func AppendAs(dst, text []byte, declared string) (json []byte, fits bool) {
	if declared == "boolean" {
		truth := BooleanOf(text)
		return append(dst, truth...), truth != ""
	}
	if event.IsNumber(text) {
		return append(dst, text...), true
	}
	var scratch [40]byte
	return AppendNumber(dst, AppendTidied(scratch[:0], text), '.')
}
