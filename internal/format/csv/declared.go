package csv

import (
	"example.com/garnish/internal/data/event"
)

// AppendAs appends as JSON a text that is declared a "number" or a "boolean", in
// any spelling that a cell may have. It appends nothing unless the text fits.
func AppendAs(dst, text []byte, declared string) (json []byte, fits bool) {
	if declared == "boolean" {
		truth := booleanOf(text)
		return append(dst, truth...), truth != ""
	}
	if event.IsNumber(text) {
		return append(dst, text...), true
	}
	var scratch [40]byte
	return appendMarked(dst, appendTidied(scratch[:0], text), '.')
}
