package csv

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// judgedRows is how many rows of an input settle its types.
const judgedRows = 10_000

// Survey infers types on the rows of one file after another. It keeps no rows.
type Survey struct {
	settings  config.Source
	rowsLeft  int
	names     []string
	named     map[string]bool
	families  map[string]map[string]*evidence // by column
	bareNulls bool

	cells []cell
}

// NewSurvey returns a survey of all rows if whole, else of the first 10,000.
func NewSurvey(settings config.Source, whole bool) *Survey {
	s := &Survey{settings: settings, rowsLeft: judgedRows, named: map[string]bool{}, families: map[string]map[string]*evidence{}}
	if whole {
		s.rowsLeft = math.MaxInt
	}
	return s
}

// Done reports whether no further file could change the types.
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
	h.conform(slices.Values(s.names), s.settings)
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
	return !slices.ContainsFunc(columns, func(e *evidence) bool { return !e.closed || e.dates != nil })
}

func (s *Survey) note(names []string) {
	for _, name := range names {
		if !s.named[name] {
			s.names = append(s.names, name)
			s.named[name] = true
		}
	}
}

func (s *Survey) evidenceFor(h *Header) []*evidence {
	s.note(h.Names)
	if s.families[h.family()] == nil {
		s.families[h.family()] = map[string]*evidence{}
	}
	byName := s.families[h.family()]
	columns := make([]*evidence, len(h.Names))
	for i, name := range h.Names {
		if byName[name] == nil {
			byName[name] = s.newEvidence(name, slices.Contains(h.Unnamed, i))
		}
		columns[i] = byName[name]
	}
	return columns
}

func (s *Survey) newEvidence(name string, unnamed bool) *evidence {
	e := &evidence{declared: declaredType(s.settings, name)}
	if e.declared == kindText && !unnamed {
		e.closed = true
	}
	if name == s.settings.Time && s.settings.TimeFormat == "" && !slices.ContainsFunc(s.settings.Set, func(a config.Assignment) bool { return a.Field == name }) {
		e.dates = new(dateEvidence)
	}
	return e
}

func (s *Survey) observe(h *Header, columns []*evidence, origin string, data []byte) {
	for i := 0; i < len(data) && s.rowsLeft > 0; {
		var err error
		s.cells, i, err = h.row(s.cells[:0], data, i)
		if err != nil || isBlank(s.cells) || !h.fits(s.cells) || h.isRepeatedIn(s.cells) {
			continue
		}
		s.rowsLeft--
		for k, c := range s.cells[:min(len(s.cells), len(columns))] {
			e := columns[k]
			switch {
			case len(c.text) == 0:
			case isAmong(c.text, s.settings.Nulls):
				s.bareNulls = s.bareNulls || !c.quoted
			case e.dates != nil:
				e.dates.observe(c.text, origin)
				fallthrough
			case !e.closed:
				h.observe(e, c, origin)
			}
		}
	}
}

func (h *Header) observe(e *evidence, c cell, origin string) {
	if h.isStoredNumber(c) {
		e.filled = true
		e.numbers++
	} else {
		e.observe(c.text, origin)
	}
}

// isStoredNumber reports whether a cell is a workbook's number, whose marks are ours and no user's.
func (h *Header) isStoredNumber(c cell) bool { return h.Typed && !c.quoted && event.IsNumber(c.text) }

// Infer returns the types, or an error if the settings name a column that no
// file has.
func (s *Survey) Infer(origin string) (types Types, warnings []source.Warning, err error) {
	if err := checkDeclared(s.settings, s.names); err != nil && len(s.names) > 0 {
		return types, nil, fmt.Errorf("%s: %w", origin, err)
	}
	warnings, err = s.infer(&types)
	return types, warnings, err
}
