package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
)

// judgedRows is how many rows of an input settle its types.
const judgedRows = 10_000

// kind is how the cells of a column are read. Kinds are stored in positions.
type kind string

const (
	kindText    kind = "text"
	kindBoolean kind = "boolean"
	kindNumber  kind = "number" // plain numbers
	kindPoint   kind = "point"  // numbers such as 1,234.5
	kindComma   kind = "comma"  // numbers such as 1.234,5
	kindEmpty   kind = "empty"  // no cell was filled, so each later one speaks for itself

	kindDayFirst   kind = "day_first" // times such as 31/01/2024
	kindMonthFirst kind = "month_first"
)

// Types is what has been judged of the columns of a source, by name. It holds
// for all of the source's files and only ever gains columns.
type Types struct {
	Kinds map[string]kind `json:"kinds,omitempty"`
	// BareNulls says that the source writes its nulls without quotes, so that
	// the same word in quotes is text.
	BareNulls bool `json:"bare_nulls,omitempty"`
}

// Adopt takes over the judgements of columns that t does not know.
func (t *Types) Adopt(other Types) {
	if t.Kinds == nil {
		t.Kinds, t.BareNulls = map[string]kind{}, other.BareNulls
	}
	for name, k := range other.Kinds {
		if t.Kinds[name] == "" {
			t.Kinds[name] = k
		}
	}
}

func (t *Types) cover(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return t.Kinds[name] == "" })
}

// evidence is what the cells of one column have shown.
type evidence struct {
	filled                       bool          // some cell is not empty
	notPlain, notPoint, notComma bool          // some cell is not a number of this style
	hasPoint, hasComma           bool          // some number has this mark
	example, origin              string        // the first cell that is not a plain number, and its file
	numbers, strays              int           // how many cells are numbers of some style, and how many other words
	gaps                         bool          // some cell is a word for no number that is not taken for null, such as #N/A
	booleans                     bool          // some cell is a workbook's true or false, which does not count as filled
	dates                        *dateEvidence // only of a time column with no time_format
}

// mostStrays is how many words in a column of numbers look like an accident,
// such as a row of totals or units.
const mostStrays = 2

// isClosed reports whether further cells have nothing to tell.
func (e *evidence) isClosed() bool { return e.strays > mostStrays }

func (e *evidence) isText() bool { return e.notPoint && e.notComma }

// Survey judges types on the rows of one file after another. It keeps no rows.
type Survey struct {
	settings  spec.Source
	rowsLeft  int
	names     []string
	columns   map[string]*evidence
	bareNulls bool
	semicolon bool

	cells   []cell
	scratch []byte
}

// NewSurvey returns a survey of all rows if whole, else of the first 10,000.
func NewSurvey(settings spec.Source, whole bool) *Survey {
	s := &Survey{settings: settings, rowsLeft: judgedRows, columns: map[string]*evidence{}}
	if whole {
		s.rowsLeft = math.MaxInt
	}
	return s
}

// Done reports whether no further file could change the verdict.
func (s *Survey) Done() bool { return s.rowsLeft == 0 && checkDeclared(s.settings, s.names) == nil }

// Add surveys a file. Faults in its rows are left for its reader to report, in
// their place.
func (s *Survey) Add(in *stream.Input, hint Hint) error {
	h, _, err := readHeader(in, s.settings, hint)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if s.rowsLeft == 0 {
		s.note(h.Names)
		return nil
	}
	columns := s.evidenceFor(h)
	c := source.Chunk{Size: 256 << 10}
	for s.rowsLeft > 0 && !s.settled(columns) && in.Cut(&c, h.whole) == nil {
		s.observe(h, columns, in.Origin, c.Data)
	}
	return nil
}

// settled reports whether the rest of a table has nothing to tell.
func (s *Survey) settled(columns []*evidence) bool {
	if s.rowsLeft <= judgedRows || len(s.settings.Nulls) > 0 && !s.bareNulls {
		return false
	}
	return !slices.ContainsFunc(columns, func(e *evidence) bool { return !e.isClosed() || e.dates != nil })
}

func (s *Survey) note(names []string) {
	for _, name := range names {
		if _, known := s.columns[name]; !known {
			s.names, s.columns[name] = append(s.names, name), nil
		}
	}
}

func (s *Survey) evidenceFor(h *Header) []*evidence {
	s.note(h.Names)
	s.semicolon = s.semicolon || h.Delimiter == ';'
	columns := make([]*evidence, len(h.Names))
	for i, name := range h.Names {
		if s.columns[name] == nil {
			s.columns[name] = &evidence{}
			if declaredType(s.settings, name) == kindText && !slices.Contains(h.Unnamed, i) {
				s.columns[name] = &evidence{filled: true, strays: mostStrays + 1}
			}
			if name == s.settings.Time && s.settings.TimeFormat == "" && !slices.ContainsFunc(s.settings.Set, func(a spec.Assignment) bool { return a.Field == name }) {
				s.columns[name].dates = new(dateEvidence)
			}
		}
		columns[i] = s.columns[name]
	}
	return columns
}

func (s *Survey) observe(h *Header, columns []*evidence, origin string, data []byte) {
	for i := 0; i < len(data) && s.rowsLeft > 0; {
		var err error
		if s.cells, i, err = h.row(s.cells[:0], data, i); err != nil || isBlank(s.cells) || !h.fits(s.cells) {
			continue
		}
		s.rowsLeft--
		for k, c := range s.cells[:min(len(s.cells), len(columns))] {
			switch e := columns[k]; {
			case len(c.text) == 0:
			case isAmong(c.text, s.settings.Nulls):
				s.bareNulls = s.bareNulls || !c.quoted
			case h.Typed && !c.quoted && (string(c.text) == "true" || string(c.text) == "false"):
				e.booleans = true
			case e.dates != nil:
				e.dates.weigh(c.text, origin)
				fallthrough
			case !e.isClosed():
				s.weigh(e, c.text, origin)
			}
		}
	}
}

func (s *Survey) weigh(e *evidence, text []byte, origin string) {
	if e.filled = true; isMissing(text) {
		return
	}
	plain := event.IsNumber(text)
	point, comma := plain, plain
	if !plain {
		s.scratch, point = appendMarked(s.scratch[:0], text, '.')
		if e.notPlain = true; e.example == "" {
			e.example, e.origin = string(text), origin
		}
	}
	hasPoint := bytes.IndexByte(text, '.') >= 0
	if !plain || hasPoint && !e.notComma {
		s.scratch, comma = appendMarked(s.scratch[:0], text, ',')
	}
	switch {
	case point || comma:
		e.numbers++
	case countDigits(text) == len(text):
		e.strays = mostStrays + 1 // a leading zero marks a column of codes
	case isGap(text):
		e.gaps = true
	default:
		e.strays++
	}
	e.notPoint, e.notComma = e.notPoint || !point, e.notComma || !comma
	e.hasPoint, e.hasComma = e.hasPoint || hasPoint, e.hasComma || !plain && bytes.IndexByte(text, ',') >= 0
}

func isAmong(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return string(text) == word })
}

// Verdict returns the types, or an error if the settings name a column that no
// file has.
func (s *Survey) Verdict(origin string) (Types, []source.Warning, error) {
	if err := checkDeclared(s.settings, s.names); err != nil && len(s.names) > 0 {
		return Types{}, nil, fmt.Errorf("%s: %w", origin, err)
	}
	return s.judge()
}

func (s *Survey) judge() (Types, []source.Warning, error) {
	types := Types{Kinds: map[string]kind{}, BareNulls: s.bareNulls}
	var warnings []source.Warning
	decimal := cmp.Or(s.settings.Decimal, s.evidentDecimal())
	for _, name := range s.names {
		e := s.columns[name]
		if e == nil {
			continue
		}
		if e.dates != nil {
			if err := e.dates.check(name); err != nil {
				return Types{}, nil, err
			}
			if order, proof := e.dates.order(); order != "" {
				types.Kinds[name] = order
				warnings = append(warnings, source.Warning{Topic: "dates in " + name, Message: fmt.Sprintf(
					"%s: column %q is read as %s, because of %.40q; set time_format to say so, or otherwise", e.dates.origin, name, order, proof)})
				continue
			}
		}
		k := e.kind(decimal)
		types.Kinds[name] = k
		switch {
		case declaredType(s.settings, name) == "" && (e.strays > 0 || e.gaps) && !e.isClosed() && e.numbers > e.strays:
			warnings = append(warnings, source.Warning{Topic: "type of " + name, Message: fmt.Sprintf(
				`%s: column %q has numbers, but is read as text because of cells such as %.60q; set types, nulls or header_line to say what it holds`,
				e.origin, name, e.example)})
		case s.settings.Decimal != "" || declaredType(s.settings, name) == kindText:
		case k == kindText && e.numbers > 0 && !e.isText():
			warnings = append(warnings, source.Warning{Topic: "marks in " + name, Message: fmt.Sprintf(
				`%s: column %q is read as text, because %q is not a plain number; set decimal to "." or "," to read it as one, or types to keep it text`,
				e.origin, name, e.example)})
		case k == kindComma && e.notPlain:
			warnings = append(warnings, source.Warning{Topic: "decimal commas in " + e.origin, Message: fmt.Sprintf(
				`%s: numbers such as %q in column %q are read with a decimal comma; set decimal to say so, or otherwise`,
				e.origin, e.example, name)})
		}
	}
	return types, warnings, nil
}

// evidentDecimal returns "," if the file is separated by semicolons, and some
// column can only be read with a decimal comma and none only with a point.
func (s *Survey) evidentDecimal() (decimal string) {
	for _, e := range s.columns {
		switch {
		case e == nil || e.isText():
		case e.notComma && e.hasPoint:
			return ""
		case e.notPoint && e.hasComma && s.semicolon:
			decimal = ","
		}
	}
	return decimal
}

func (e *evidence) kind(decimal string) kind {
	switch {
	case e.booleans && !e.filled:
		return kindBoolean
	case e.booleans:
		return kindText
	case !e.filled:
		return kindEmpty
	case e.numbers == 0 || e.isText():
		return kindText
	case decimal == "," && !e.notComma:
		return kindComma
	case decimal == "." && !e.notPoint:
		return kindPoint
	case !e.notPlain:
		return kindNumber
	case decimal == "" && e.notComma && e.hasPoint:
		return kindPoint
	}
	return kindText
}

func declaredType(settings spec.Source, name string) kind {
	return kind(cmp.Or(settings.Types.Columns[name], settings.Types.All))
}

func checkDeclared(settings spec.Source, names []string) error {
	for _, name := range slices.Sorted(maps.Keys(settings.Types.Columns)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("types names the column %q, but the columns are %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

// CheckSettings refuses settings that mean nothing.
func CheckSettings(settings spec.Source) error {
	if d := settings.Decimal; d != "" && d != "." && d != "," {
		return fmt.Errorf(`decimal must be "." or ",", not %q`, d)
	}
	for _, name := range append(slices.Sorted(maps.Values(settings.Types.Columns)), settings.Types.All) {
		if k := kind(name); k != "" && k != kindText && k != kindNumber && k != kindBoolean {
			return fmt.Errorf("a type must be text, number or boolean, not %q", name)
		}
	}
	return nil
}
