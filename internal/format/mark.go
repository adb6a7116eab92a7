package format

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/csv"
	"example.com/garnish/internal/format/json"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/format/yaml"
)

// Version 1 has one set of CSV types for all of a source's files. Version 2 lacks a
// header's quoting and totals, and the kinds of column that are still open.
const markVersion = 3

// mark is a position's Mark: every decision that was made at the start of the
// text, so that none comes out otherwise later, and what the text is known by.
type mark struct {
	Version  int             `json:"v"`
	Format   string          `json:"format"`
	Encoding string          `json:"encoding"`
	EOL      byte            `json:"eol"`
	JSON     json.State      `json:"json,omitzero"`
	Header   *csv.Header     `json:"header,omitempty"`
	Types    csv.Types       `json:"types,omitzero"`
	Sum      uint32          `json:"sum,omitempty"` // of a YAML text
	Samples  []stream.Sample `json:"samples,omitempty"`
}

// openLines returns how many of a position's lines have not ended at its
// offset: a JSON value ends within its last line.
func (m *mark) openLines() int64 {
	if m.JSON.Begun {
		return 1
	}
	return 0
}

func (r *Reader) encodeMark() string {
	r.mark.Version = markVersion
	r.mark.Format = r.format
	r.mark.Types = r.series.types
	r.mark.Samples = r.in.Samples()
	encoded, _ := stdjson.Marshal(&r.mark) // it is plain data
	return string(encoded)
}

// resume goes on from a position in the encoding that is set now, provided that the
// text before it reads as it did. It fails with stream.ErrChanged only for another text.
func (s *Series) resume(part Part, from source.Position) (*Reader, error) {
	encoding := s.opts.Source.Encoding
	r, err := s.open(part, func(r *Reader) error { return r.restore(from, encoding) })
	if encoding != "" && errors.Is(err, stream.ErrChanged) {
		r, err = s.open(part, func(r *Reader) error { return r.restore(from, "") })
		if err == nil {
			r.outdated = "encoding"
		}
	}
	if errors.Is(err, stream.ErrChanged) {
		return nil, fmt.Errorf("%s: %w, so reading cannot go on after line %d; put that file back, or start afresh with an empty state directory",
			part.Origin, err, from.Line)
	}
	return r, err
}

// checkOutdated refuses the rest of a text that was begun with other settings. One that
// has no rest does no harm, as with the old files of a glob.
func (r *Reader) checkOutdated() error {
	if r.outdated == "" {
		return nil
	}
	if rest, _ := r.in.Peek(1); len(rest) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s has been changed since this file was begun; put it back, or read the file again with --reset and the names of its input and the outputs",
		r.in.Origin, r.outdated)
}

// Recall takes up what was decided before a position, whose own text is not read again.
func (s *Series) Recall(from source.Position) error {
	var saved mark
	if err := saved.decode(from.Origin, from.Mark); err != nil {
		return err
	}
	s.timed = true
	if err := s.types.Resume(saved.Types, saved.Header, s.opts.Source); err != nil {
		return fmt.Errorf("%s: %w", from.Origin, err)
	}
	s.header = saved.Header
	return nil
}

func (m *mark) decode(origin, text string) error {
	if err := stdjson.NewDecoder(strings.NewReader(text)).Decode(m); err != nil {
		return fmt.Errorf("%s: the saved position is damaged: %w", origin, err)
	}
	if m.Version > markVersion && m.Format != "" {
		return fmt.Errorf("%s: the position was saved by a newer version of Garnish; upgrade to go on from it", origin)
	}
	if m.Format == "" {
		return fmt.Errorf("%s: the position was saved while the file was followed; set follow again, or start afresh", origin)
	}
	return nil
}

// restore reads on in an encoding, by default the saved one.
func (r *Reader) restore(from source.Position, encoding string) error {
	if err := r.mark.decode(r.in.Origin, from.Mark); err != nil {
		return err
	}
	if r.series.opts.Source.Format != "" && r.format != r.mark.Format {
		return fmt.Errorf("%s: the position was saved with format %s; set that again, or start afresh", r.in.Origin, r.mark.Format)
	}
	r.format, r.in.EOL = r.mark.Format, r.mark.EOL
	if encoding != "" && !isBinary(r.format) {
		r.mark.Encoding = encoding
	}
	if err := r.in.SetEncoding(r.mark.Encoding); err != nil {
		return err
	}
	if sum := r.mark.Sum; r.format == YAML {
		if err := r.startCutter(); err != nil {
			return err
		}
		return r.cutter.(*yaml.Cutter).Resume(from, sum)
	}
	from.Line -= r.mark.openLines()
	if err := r.in.Resume(from, r.mark.Samples, r.mark.openLines() == 0); err != nil {
		return err
	}
	settings := r.series.opts.Source
	if err := r.series.types.Resume(r.mark.Types, r.mark.Header, settings); err != nil {
		return fmt.Errorf("%s: %w", r.in.Origin, err)
	}
	if r.mark.Header != nil {
		r.outdated = r.mark.Header.Refit(settings)
	}
	return r.startCutter()
}
