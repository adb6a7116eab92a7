package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
)

// Header is what the start of a file says about its rows. It is stored in
// positions.
type Header struct {
	dialect
	Names   []string `json:"names"`
	Unnamed []int    `json:"unnamed,omitempty"` // the columns whose names we made up
	// A row has from MinCells to MaxCells cells, for the sake of trailing separators.
	// Those beyond Names are empty.
	MinCells int `json:"least"`
	MaxCells int `json:"most"`
	// Typed says that true and false without quotes are booleans.
	Typed bool `json:"typed,omitempty"`
	// Line is header_line, or else where the header was found. Positions of version 1 lack it.
	Line int64 `json:"line,omitempty"`
	// Given says that the names are those of the setting columns.
	Given bool `json:"given,omitempty"`
	// Totals is the row that holds the sums of the others. Summed says that the text was
	// short enough to look for it so.
	Totals *rowID `json:"totals,omitempty"`
	Summed bool   `json:"summed,omitempty"`
}

// allowTrailing lets rows have more cells than there are names, if all have the same empty
// ones. One row with a cell too many may have a stray separator anywhere.
func (h *Header) allowTrailing(rows []sampleRow) {
	endsAlike := func(row sampleRow) bool {
		return len(row.cells) == len(rows[0].cells) && filledWidth(row.cells) <= h.MaxCells
	}
	if len(rows) > 0 && all(rows, endsAlike) {
		h.MaxCells = max(h.MaxCells, len(rows[0].cells))
	}
}

// Refit fits a header that an earlier run read to settings that may have been edited
// since. It returns the one that would have made it another header, or "".
func (h *Header) Refit(settings config.Source) (outdated string) {
	delimiter, err := Delimiter(settings.Delimiter) // it fails where none is set
	if err == nil && !h.Typed && delimiter != h.Delimiter {
		if len(h.Names) != 1 || strings.IndexByte(h.Names[0], delimiter) >= 0 {
			return "delimiter"
		}
		h.Delimiter = delimiter // one column has shown none
	}
	if settings.HeaderLine != 0 && h.Line != 0 && int64(settings.HeaderLine) != h.Line {
		return "header_line"
	}
	if (h.Given || len(settings.Columns) > 0) && !slices.Equal(h.Names, settings.Columns) {
		return "columns"
	}
	if settings.Quoting != "" && !h.Typed {
		h.Quoting = quotingOf(settings)
	}
	return ""
}

// fits reports whether a row has the right number of cells.
func (h *Header) fits(cells []cell) bool {
	return len(cells) == len(h.Names) || h.MinCells <= len(cells) && len(cells) <= h.MaxCells && filledWidth(cells) <= len(h.Names)
}

func (h *Header) widthError(count int) error {
	fields, advice := "fields", "end the row with a separator for each empty cell"
	if count == 1 {
		fields = "field"
	}
	switch {
	case h.Given:
		return fmt.Errorf("%d %s where columns names %d; it must name every column of the file, in order", count, fields, len(h.Names))
	case len(h.Names) == 1:
		advice = "set header_line if the file starts with a title, quote cells that hold " + delimiterName(h.Delimiter)
	case count > len(h.Names):
		advice = "quote cells that hold " + delimiterName(h.Delimiter)
	case count == 1:
		advice = "remove the line if it is a footer, or " + advice
	}
	return fmt.Errorf("%d %s where the header has %d; %s", count, fields, len(h.Names), advice)
}

func delimiterName(delimiter byte) string {
	switch delimiter {
	case ',':
		return "a comma"
	case ';':
		return "a semicolon"
	case '\t':
		return "a tab"
	}
	return strconv.Quote(string(rune(delimiter)))
}
