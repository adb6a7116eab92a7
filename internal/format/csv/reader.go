package csv

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// Config is what a Cutter needs beside its text.
type Config struct {
	Settings config.Source
	Whole    bool // infer on as many rows as can be held, not on 10,000
	Hint     Hint
	Types    *Types  // shared by the files of a source; columns that it lacks are inferred and added
	Header   *Header // of a text that is resumed
}

// Hint is what is known of a text before it is read.
type Hint uint8

// The hints.
const (
	NoHint Hint = iota
	Tabs        // its name says that it is separated by tabs
	Sheet       // it is converted from a workbook: it has commas, and quotes around all text
)

// Cutter cuts a text into whole rows.
type Cutter struct {
	in        *stream.Input
	config    Config
	decoder   *decoder // nil until the types are known
	warnings  []source.Warning
	announced bool // a chunk has been delivered, and with it the columns
}

// New reads the header, unless config has it.
func New(in *stream.Input, config Config) (*Cutter, error) {
	r := &Cutter{in: in, config: config}
	if config.Header != nil {
		return r, nil
	}
	var err error
	r.config.Header, r.warnings, err = readHeader(in, config.Settings, config.Hint)
	if err != nil {
		return nil, err
	}
	r.config.Header.findTotals(in)
	if changes := strings.Join(r.config.Header.conform(config.Types.names, config.Settings), ", "); changes != "" {
		r.warnings = append(r.warnings, source.Warning{
			Topic:   "spelling of " + changes,
			Message: in.Origin + ": columns are called what an earlier file calls them: " + changes,
		})
	}
	if len(config.Types.Families) == 0 {
		if err := checkDeclared(config.Settings, r.config.Header.Names); err != nil {
			return nil, fmt.Errorf("%s: %w", in.Origin, err)
		}
	}
	return r, nil
}

// Header returns the header.
func (r *Cutter) Header() *Header { return r.config.Header }

// Cut implements stream.Cutter.
func (r *Cutter) Cut(c *source.Chunk) error {
	d := r.decoder
	err := error(nil)
	if d == nil {
		err = r.infer()
		d = newDecoder(r.config)
		if err == nil {
			r.decoder = d
		} else if errors.Is(err, stream.ErrArriving) {
			return err
		}
	}
	if err == nil {
		wanted := c.Size
		c.Size /= d.expansion
		err = r.in.Cut(c, r.config.Header.whole)
		c.Size = wanted
	}
	switch {
	case err == nil:
		c.Decoder = r.decoderOf(c, d)
	case errors.Is(err, stream.ErrTooLong):
		return r.in.Errorf(r.in.Position().Line+1, "%w; look for a quote that is not closed", err)
	case r.announced || !stream.IsEnd(err):
		return err
	default:
		c.Start = r.in.Position()
	}
	c.Columns = d.names
	c.Warnings = append(c.Warnings, r.warnings...)
	r.announced, r.warnings = true, nil
	return nil
}

// decoderOf returns d, or a copy that knows that c ends in a row of totals.
func (r *Cutter) decoderOf(c *source.Chunk, d *decoder) *decoder {
	if d.Summed {
		return d
	}
	row := d.totalsAtEnd(r.in, c.Start.Offset, c.Data)
	if row == nil {
		return d
	}
	last := *d
	last.totalsRow = row
	return &last
}

// infer settles the types of new columns on the rows ahead, which it leaves
// unread. A text that grows must have at least one.
func (r *Cutter) infer() error {
	h := r.config.Header
	if r.config.Types.cover(h) {
		return nil
	}
	s := NewSurvey(r.config.Settings, r.config.Whole)
	columns := s.evidenceFor(h)
	for size, seen := 256<<10, 0; s.rowsLeft > 0 && size <= stream.MaxRecordBytes; size *= 2 {
		text, end := r.in.Peek(size)
		if !errors.Is(end, io.EOF) {
			text = text[:seen+h.whole(text[seen:])]
		}
		s.observe(h, columns, r.in.Origin, text[seen:])
		if errors.Is(end, stream.ErrArriving) && s.rowsLeft > 0 || stream.IsEnd(end) && len(text) == 0 {
			return end
		}
		seen = len(text)
		if end != nil {
			break
		}
	}
	warnings, err := s.infer(r.config.Types)
	r.warnings = append(r.warnings, warnings...)
	return err
}
