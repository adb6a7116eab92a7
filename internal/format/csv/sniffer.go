package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// This file reads the start of a text. The sniffer chooses the dialect (sniff_dialect.go),
// finds the header under any title (titles.go), refuses one that is in doubt
// (header_checks.go), and makes the Header of it.

// sniffer works out the header from the start of a text.
type sniffer struct {
	in        *stream.Input
	settings  config.Source
	usedNames map[string]bool // the folded names that the pipeline uses
	text      []byte          // peeked from in
	final     bool            // text is all there is
	typed     bool            // the text is converted from a workbook
}

// readHeader consumes all up to the first row. It returns io.EOF if there is no
// header, and consumes nothing if it fails.
func readHeader(in *stream.Input, settings config.Source, hint Hint) (*Header, []source.Warning, error) {
	if hint == Sheet {
		settings.Delimiter = ","
		settings.Quoting = ""
	}
	s := sniffer{in: in, settings: settings, usedNames: map[string]bool{}, typed: hint == Sheet}
	for _, name := range usedNames(settings) {
		s.usedNames[folded(name)] = folded(name) != ""
	}
	hasColumns := len(settings.Columns) > 0
	for size := 256 << 10; ; size *= 4 {
		text, end := in.Peek(min(size, stream.MaxRecordBytes))
		if errors.Is(end, stream.ErrArriving) {
			return nil, nil, end
		}
		s.text = text
		s.final = errors.Is(end, io.EOF)
		best, err := s.chooseDialect(hint == Tabs)
		if err != nil {
			return nil, nil, err
		}
		atLimit := size >= stream.MaxRecordBytes
		// One row alone is used only if no second can be had.
		enough := len(best.rows) > 1 || len(best.rows) == 1 && (end != nil || atLimit)
		switch {
		case enough && hasColumns:
			return s.acceptColumns(best), nil, nil
		case enough:
			return s.acceptHeader(best)
		case s.final && settings.HeaderLine > 1 && !hasColumns && len(bytes.TrimSpace(text)) > 0:
			return nil, nil, fmt.Errorf("%s: header_line is %d, but there is nothing from that line on", in.Origin, settings.HeaderLine)
		case end != nil:
			return nil, nil, end
		case atLimit:
			return nil, nil, in.Errorf(1, "%w; look for a quote that is not closed", stream.ErrTooLong)
		}
	}
}

// acceptColumns consumes what is above the rows of a text whose names are set.
func (s *sniffer) acceptColumns(c candidate) *Header {
	names := slices.Clone(s.settings.Columns)
	h := &Header{
		dialect:  c.dialect,
		Names:    names,
		MinCells: len(names),
		MaxCells: len(names),
		Typed:    s.typed,
		Line:     int64(s.settings.HeaderLine),
		Given:    true,
	}
	h.allowTrailing(c.rows)
	s.in.Skip(c.start)
	return h
}

// acceptHeader makes the first row of c the header and consumes it.
func (s *sniffer) acceptHeader(c candidate) (*Header, []source.Warning, error) {
	names, rows := c.rows[0], c.rows[1:]
	line := s.lineOf(names)
	if err := s.checkHeader(c); err != nil {
		return nil, nil, s.in.Errorf(line, "%w", err)
	}
	var warnings []source.Warning
	warn := func(topic, format string, args ...any) {
		warnings = append(warnings, source.Warning{Topic: topic + " in " + s.in.Origin, Message: s.in.Errorf(line, format, args...).Error()})
	}
	if c.titleRows > 0 {
		warn("title", "this line is taken as the header, and what is above it as a title; set header_line to say so, or otherwise")
	}
	other := s.namesAfterBlankLine(c.rows)
	if other > 0 && s.settings.HeaderLine == 0 && s.countUsedNames(c.rows[other]) > 0 {
		warn("rival header", "this line is taken as the header, but it is line %d that has a name which the pipeline uses; set header_line to say which", s.lineOf(c.rows[other]))
	}
	if hasRowNames(names, rows) {
		names.cells = slices.Insert(names.cells, 0, cell{})
		warn("row names", "the rows have one cell more than this header, so their first is taken as a row name and called column_1; add the missing name to say otherwise")
	}
	h := &Header{
		dialect:  c.dialect,
		MinCells: max(filledWidth(names.cells), 1),
		MaxCells: len(names.cells),
		Typed:    s.typed,
		Line:     cmp.Or(int64(s.settings.HeaderLine), line),
	}
	h.allowTrailing(rows)
	renamed := h.setNames(names.cells)
	if len(renamed) > 0 {
		warn("repeated names", "the header repeats names; the later columns are called %s", strings.Join(renamed, ", "))
	}
	changes, err := h.respell(s.settings)
	if err != nil {
		return nil, nil, s.in.Errorf(line, "%w", err)
	}
	if len(changes) > 0 {
		warn("spelling of names", "columns are called what the pipeline calls them: %s", strings.Join(changes, ", "))
	}
	s.in.Skip(names.end)
	return h, warnings, nil
}

// hasRowNames reports whether each row starts with a name of its own that the
// header leaves out, as R's write.table has it. That quotes all names.
func hasRowNames(header sampleRow, rows []sampleRow) bool {
	hasBareName := slices.ContainsFunc(header.cells, func(c cell) bool { return !c.quoted })
	if len(rows) < 2 || hasBareName {
		return false
	}
	width := len(header.cells) + 1
	return all(rows, func(row sampleRow) bool {
		return row.err == nil && len(row.cells) == width && filledWidth(row.cells) == width && row.cells[0].quoted
	})
}
