package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// Header is what the start of a file says about its rows. It is stored in
// positions.
type Header struct {
	dialect
	Names   []string `json:"names"`
	Unnamed []int    `json:"unnamed,omitempty"` // the columns whose names we made up
	// A row has from Least to Most cells, for the sake of trailing separators.
	// Those beyond Names are empty.
	Least int `json:"least"`
	Most  int `json:"most"`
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

// sampleRows is how many rows settle the delimiter and the header's place.
const sampleRows = 100

// readHeader consumes all up to the first row. It returns io.EOF if there is no
// header, and consumes nothing if it fails.
func readHeader(in *stream.Input, settings config.Source, hint Hint) (*Header, []source.Warning, error) {
	if hint == Sheet {
		settings.Delimiter, settings.Quoting = ",", ""
	}
	wanted := map[string]bool{}
	for _, name := range wantedNames(settings) {
		wanted[folded(name)] = folded(name) != ""
	}
	for size := 256 << 10; ; size *= 4 {
		text, end := in.Peek(min(size, stream.MaxRecordBytes))
		if errors.Is(end, stream.ErrArriving) {
			return nil, nil, end
		}
		s := sniffer{in: in, settings: settings, wanted: wanted, text: text, typed: hint == Sheet, final: errors.Is(end, io.EOF)}
		best, err := s.choose(hint == Tabs)
		switch {
		case err != nil:
			return nil, nil, err
		case len(best.rows) > 1, len(best.rows) == 1 && (end != nil || size >= stream.MaxRecordBytes):
			if len(settings.Columns) > 0 {
				return s.acceptColumns(best), nil, nil
			}
			return s.accept(best)
		case s.final && settings.HeaderLine > 1 && len(settings.Columns) == 0 && len(bytes.TrimSpace(text)) > 0:
			return nil, nil, fmt.Errorf("%s: header_line is %d, but there is nothing from that line on", in.Origin, settings.HeaderLine)
		case end != nil:
			return nil, nil, end
		case size >= stream.MaxRecordBytes:
			return nil, nil, in.Errorf(1, "%w; look for a quote that is not closed", stream.ErrTooLong)
		}
	}
}

// sniffer works out the header from the start of a text.
type sniffer struct {
	in       *stream.Input
	settings config.Source
	wanted   map[string]bool // the folded names that the pipeline uses
	text     []byte
	final    bool // text is all there is
	typed    bool
}

// reading is the start of a text as it looks with one delimiter.
type reading struct {
	dialect
	start    int         // where the preamble ends
	rows     []sampleRow // the header and the rows after it, without blank ones
	titles   int         // how many rows were passed over to reach the header
	doubtful bool        // those could as well be the table
	agreeing int         // how many rows are as wide as the header
}

type sampleRow struct {
	cells      []cell
	start, end int
	afterBlank bool
	err        error
}

func (r reading) width() int {
	if len(r.rows) == 0 {
		return 0
	}
	return len(r.rows[0].cells)
}

// choose returns the reading in which most rows agree with the header.
func (s *sniffer) choose(tabs bool) (reading, error) {
	start, declared := s.preamble()
	if s.settings.Delimiter != "" {
		var err error
		declared, err = Delimiter(s.settings.Delimiter)
		if err != nil {
			return reading{}, err
		}
	}
	if declared != 0 {
		return s.read(start, declared), nil
	}
	candidates := ",;\t|"
	if tabs {
		candidates = "\t,;|"
	} else if s.settings.Decimal == "," {
		candidates = ";,\t|"
	}
	best := s.read(start, candidates[0])
	tied := false
	if tabs && best.width() > 1 {
		return best, nil
	}
	for _, delimiter := range []byte(candidates[1:]) {
		r := s.read(start, delimiter)
		if r.width() < 2 {
			continue
		}
		switch order := cmp.Or(s.misses(best)-s.misses(r), r.agreeing-best.agreeing, r.width()-best.width()); {
		case order > 0 || best.width() < 2:
			best, tied = r, false
		case order == 0 && delimiter == ';' && best.Delimiter == ',':
			tied = true
		}
	}
	if tied {
		return best, s.in.Errorf(s.lineOf(best.rows[0]), `the cells may be separated by "," or by ";"; set delimiter to say which`)
	}
	return best, nil
}

// misses returns 1 if columns is set and a reading has another number of them, else 0.
func (s *sniffer) misses(r reading) int {
	if len(s.settings.Columns) > 0 && r.width() != len(s.settings.Columns) {
		return 1
	}
	return 0
}

// Delimiter returns the byte that a delimiter setting names.
func Delimiter(setting string) (byte, error) {
	switch {
	case setting == "tab" || setting == `\t`:
		return '\t', nil
	case len(setting) == 1 && !strings.ContainsAny(setting, "\"\r\n\x00"):
		return setting[0], nil
	}
	return 0, fmt.Errorf("delimiter must be tab or one ASCII character other than a quote, not %q", setting)
}

// preamble passes over Excel's sep= line and the lines before header_line, and that
// line too if columns takes its place.
func (s *sniffer) preamble() (start int, delimiter byte) {
	skipped := s.settings.HeaderLine - 1
	if len(s.settings.Columns) > 0 {
		skipped++
	}
	first, _, _ := bytes.Cut(s.text, []byte{s.in.EOL})
	first = bytes.Trim(first, "\"\r")
	if len(first) == len("sep=;") && bytes.EqualFold(first[:4], []byte("sep=")) {
		delimiter = first[4]
		skipped = max(skipped, 1)
	}
	for range skipped {
		end := bytes.IndexByte(s.text[start:], s.in.EOL)
		if end < 0 {
			return len(s.text), delimiter
		}
		start += end + 1
	}
	return start, delimiter
}

// read takes quotes as the settings say, or else as doubled unless backslashes mend every row.
func (s *sniffer) read(start int, delimiter byte) reading {
	r := s.readQuoted(start, delimiter, quotingOf(s.settings))
	if s.settings.Quoting != "" || s.typed || r.agreeing == len(r.rows) || !bytes.Contains(s.text, []byte(`\"`)) {
		return r
	}
	if escaped := s.readQuoted(start, delimiter, backslashQuotes); escaped.agreeing == len(escaped.rows) && escaped.agreeing > r.agreeing {
		return escaped
	}
	return r
}

func quotingOf(settings config.Source) quoting {
	if settings.Quoting == "double" {
		return doubledQuotes
	}
	return quoting(settings.Quoting)
}

func (s *sniffer) readQuoted(start int, delimiter byte, quotes quoting) reading {
	r := reading{dialect: dialect{Delimiter: delimiter, EOL: s.in.EOL, Padded: delimiter != ' ', Quoting: quotes}, start: start}
	r.rows = s.sample(r.dialect, start)
	if s.settings.HeaderLine == 0 && len(s.settings.Columns) == 0 {
		r.titles, r.doubtful = s.findHeader(r.rows)
		r.rows = r.rows[r.titles:]
	}
	if len(r.rows) > 1 && !s.isPadded(r) {
		r.Padded = false
		r.rows = append(r.rows[:1], s.sample(r.dialect, r.rows[0].end)...)
	} else if len(r.rows) == 1 {
		r.Padded = s.isPadded(r)
	}
	for _, row := range r.rows {
		if row.err == nil && len(row.cells) >= filledWidth(r.rows[0].cells) && filledWidth(row.cells) <= r.width() {
			r.agreeing++
		}
	}
	return r
}

func (s *sniffer) sample(d dialect, start int) (rows []sampleRow) {
	text := s.text
	if !s.final {
		text = text[:start+d.whole(text[start:])]
	}
	for afterBlank := false; start < len(text) && len(rows) < sampleRows; {
		if text[start] == d.EOL {
			start, afterBlank = start+1, true
			continue
		}
		cells, end, err := d.row(nil, text, start)
		blank := err == nil && isBlank(cells)
		if !blank {
			rows = append(rows, sampleRow{cells, start, end, afterBlank, err})
		}
		start, afterBlank = end, blank
	}
	return rows
}

// isPadded reports whether the header and the first row both have a space after
// every separator, or both at their ends.
func (s *sniffer) isPadded(r reading) bool {
	after := r.Padded && r.width() > 1
	trailing := r.Padded
	for _, row := range r.rows[:min(len(r.rows), 2)] {
		line := bytes.TrimRight(s.text[row.start:row.end], "\r\n")
		after = after && bytes.Count(line, []byte{r.Delimiter, ' '}) >= max(filledWidth(row.cells)-1, 1)
		trailing = trailing && bytes.HasSuffix(line, []byte(" "))
	}
	return after || trailing
}

func isFigure(c cell) bool {
	digits := bytes.TrimPrefix(c.text, []byte("-"))
	return len(digits) > 0 && isDigit(digits[0])
}

func countFilled(cells []cell) (count int) {
	for _, c := range cells {
		if len(c.text) > 0 {
			count++
		}
	}
	return count
}

// filledWidth returns the number of cells without the empty ones at the end.
func filledWidth(cells []cell) int {
	width := len(cells)
	for width > 0 && len(cells[width-1].text) == 0 {
		width--
	}
	return width
}

func (s *sniffer) lineOf(row sampleRow) int64 {
	return int64(bytes.Count(s.text[:row.start], []byte{s.in.EOL})) + 1
}

// acceptColumns consumes what is above the rows of a text whose names are set.
func (s *sniffer) acceptColumns(r reading) *Header {
	names := slices.Clone(s.settings.Columns)
	h := &Header{dialect: r.dialect, Names: names, Least: len(names), Most: len(names), Typed: s.typed, Line: int64(s.settings.HeaderLine), Given: true}
	h.allowTrailing(r.rows)
	s.in.Skip(r.start)
	return h
}

// allowTrailing lets rows have more cells than there are names, if all have the same empty
// ones. One row with a cell too many may have a stray separator anywhere.
func (h *Header) allowTrailing(rows []sampleRow) {
	differs := func(row sampleRow) bool {
		return len(row.cells) != len(rows[0].cells) || filledWidth(row.cells) > h.Most
	}
	if len(rows) > 0 && !slices.ContainsFunc(rows, differs) {
		h.Most = max(h.Most, len(rows[0].cells))
	}
}

// accept makes the first row of r the header and consumes it.
func (s *sniffer) accept(r reading) (*Header, []source.Warning, error) {
	names, rows, line := r.rows[0], r.rows[1:], s.lineOf(r.rows[0])
	if err := cmp.Or(names.err, stream.CheckUTF8(s.text[names.start:names.end])); err != nil {
		return nil, nil, s.in.Errorf(line, "in the header, %w", err)
	}
	if slices.Contains(s.text[names.start:names.end], 0) && s.settings.Encoding == "" {
		return nil, nil, s.in.Errorf(line, "the header has a zero byte; %s", stream.EncodingAdvice)
	}
	if s.settings.HeaderLine == 0 {
		if err := s.checkHeader(r); err != nil {
			return nil, nil, s.in.Errorf(line, "%w", err)
		}
	}
	rowNames := hasRowNames(names, rows)
	if rowNames {
		names.cells = slices.Insert(names.cells, 0, cell{})
	}
	h := &Header{
		dialect: r.dialect, Least: max(filledWidth(names.cells), 1), Most: len(names.cells), Typed: s.typed,
		Line: cmp.Or(int64(s.settings.HeaderLine), line),
	}
	h.allowTrailing(rows)
	var warnings []source.Warning
	warn := func(topic, format string, args ...any) {
		warnings = append(warnings, source.Warning{Topic: topic + " in " + s.in.Origin, Message: s.in.Errorf(line, format, args...).Error()})
	}
	if r.titles > 0 {
		warn("title", "this line is taken as the header, and what is above it as a title; set header_line to say so, or otherwise")
	}
	if i := s.findRival(r.rows); i > 0 && s.settings.HeaderLine == 0 && s.countNamed(r.rows[i]) > 0 {
		warn("rival header", "this line is taken as the header, but it is line %d that has a name which the pipeline uses; set header_line to say which", s.lineOf(r.rows[i]))
	}
	if rowNames {
		warn("row names", "the rows have one cell more than this header, so their first is taken as a row name and called column_1; add the missing name to say otherwise")
	}
	if renamed := h.name(names.cells); len(renamed) > 0 {
		warn("repeated names", "the header repeats names; the later columns are called %s", strings.Join(renamed, ", "))
	}
	if changes, err := h.respell(s.settings); err != nil {
		return nil, nil, s.in.Errorf(line, "%w", err)
	} else if len(changes) > 0 {
		warn("spelling of names", "columns are called what the pipeline calls them: %s", strings.Join(changes, ", "))
	}
	s.in.Skip(names.end)
	return h, warnings, nil
}

// hasRowNames reports whether each row starts with a name of its own that the
// header leaves out, as R's write.table has it.
func hasRowNames(names sampleRow, rows []sampleRow) bool {
	return len(rows) > 1 && !slices.ContainsFunc(names.cells, func(c cell) bool { return !c.quoted }) &&
		!slices.ContainsFunc(rows, func(row sampleRow) bool {
			return row.err != nil || len(row.cells) != len(names.cells)+1 || filledWidth(row.cells) != len(row.cells) || !row.cells[0].quoted
		})
}

// Refit fits a header that an earlier run read to settings that may have been edited
// since. It returns the one that would have made it another header, or "".
func (h *Header) Refit(settings config.Source) (outdated string) {
	if delimiter, err := Delimiter(settings.Delimiter); err == nil && !h.Typed && delimiter != h.Delimiter {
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

// name gives every column a name of its own, and returns those given to repeats.
func (h *Header) name(cells []cell) (renamed []string) {
	first := make(map[string]int, len(cells))
	h.Names = make([]string, len(cells))
	for i, c := range slices.Backward(cells) {
		h.Names[i] = strings.TrimSpace(c.String())
		first[h.Names[i]] = i
	}
	suffixes := map[string]int{}
	for i, name := range h.Names {
		if name != "" && first[name] == i {
			continue
		}
		base := cmp.Or(name, "column_"+strconv.Itoa(i+1))
		unique := base
		for _, taken := first[unique]; taken; _, taken = first[unique] {
			suffixes[base]++
			unique = base + "_" + strconv.Itoa(suffixes[base]+1)
		}
		h.Names[i], first[unique] = unique, i
		if name == "" {
			h.Unnamed = append(h.Unnamed, i)
		} else {
			renamed = append(renamed, unique)
		}
	}
	return renamed
}

// fits reports whether a row has the right number of cells.
func (h *Header) fits(cells []cell) bool {
	return len(cells) == len(h.Names) || h.Least <= len(cells) && len(cells) <= h.Most && filledWidth(cells) <= len(h.Names)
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
