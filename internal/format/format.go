// Package format turns bytes into records. It works out how a text was saved,
// hands it to the package for its format, and gives positions in it that a
// later run can go on from.
package format

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/csv"
	"example.com/garnish/internal/format/stream"
)

// The names of the formats.
const (
	JSONL = "jsonl"
	JSON  = "json"
	CSV   = "csv"
	YAML  = "yaml"
	Text  = "text"

	XLSX    = "xlsx"
	Parquet = "parquet"
)

// Options says how to read.
type Options struct {
	Source config.Source
	// Whole says that the records are a table's, so that CSV types are inferred on
	// all rows instead of the first 10,000.
	Whole bool
	// Once says that reading will never be resumed, so chunks need no marks.
	Once bool
}

// FormatOf returns the format in which the named origin is read.
func (o Options) FormatOf(origin string) string {
	if o.Source.Format == "tsv" {
		return CSV
	}
	return cmp.Or(o.Source.Format, OfName(origin))
}

// HasCells reports whether the origin's types are inferred, as those of CSV are.
func (o Options) HasCells(origin string) bool {
	return o.FormatOf(origin) == CSV || o.FormatOf(origin) == XLSX
}

func (o Options) hintOf(origin string) csv.Hint {
	switch {
	case o.FormatOf(origin) == XLSX:
		return csv.Sheet
	case o.Source.Format == "tsv" || extension(origin) == ".tsv":
		return csv.Tabs
	}
	return csv.NoHint
}

// OfName returns the format that a file's name or a URL suggests, by default
// JSON Lines. It looks past the extensions of compression and rotation.
func OfName(name string) string {
	switch extension(name) {
	case ".json":
		return JSON
	case ".csv", ".tsv":
		return CSV
	case ".yaml", ".yml":
		return YAML
	case ".txt", ".log":
		return Text
	case ".xlsx", ".xlsm":
		return XLSX
	case ".parquet", ".parq", ".pq":
		return Parquet
	}
	return JSONL
}

func extension(name string) string {
	if strings.Contains(name, "://") && !s3url.Is(name) {
		name, _, _ = strings.Cut(name, "?")
	}
	for name = strings.ToLower(name); ; {
		ext := path.Ext(name)
		if ext == "" || ext != ".gz" && ext != ".zst" && strings.Trim(ext, ".0123456789-") != "" {
			return ext
		}
		name = strings.TrimSuffix(name, ext)
	}
}

// Part is one text of a source.
type Part struct {
	Origin string
	// Open returns the bytes, from their start at each call. Where they may grow, Read returns
	// stream.ErrPending in place of io.EOF. Where they are an io.Seeker, resuming is quick.
	Open func() (io.ReadCloser, error)
}

// Series reads the texts of one source, which share their CSV types. One
// goroutine uses it and its readers at a time.
type Series struct {
	opts     Options
	types    csv.Types
	header   *csv.Header      // the first that was read
	warnings []source.Warning // for the next chunk
	timed    bool             // its first time has been checked, by this run or an earlier one
}

// NewSeries returns a series of which nothing is known yet.
func NewSeries(opts Options) *Series { return &Series{opts: opts} }

// Survey infers CSV types in a pass of its own over the parts, in order.
// Columns that it has not seen are inferred when they turn up, on rows that are
// held in memory meanwhile.
func (s *Series) Survey(parts []Part) error {
	survey := csv.NewSurvey(s.opts.Source, s.opts.Whole)
	first := ""
	for _, part := range parts {
		if !s.opts.HasCells(part.Origin) || survey.Done() {
			continue
		}
		if err := s.survey(survey, part); err != nil {
			if s.opts.Whole || first == "" {
				return err
			}
			break // the events before the fault come first
		}
		first = cmp.Or(first, part.Origin)
	}
	if first == "" {
		return nil
	}
	var err error
	s.types, s.warnings, err = survey.Infer(first)
	return err
}

func (s *Series) survey(survey *csv.Survey, part Part) error {
	r, err := s.newReader(part)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := r.recognise(); stream.IsEnd(err) {
		return nil
	} else if err != nil {
		return err
	}
	return survey.Add(r.in, s.opts.hintOf(part.Origin))
}

func (s *Series) newReader(part Part) (*Reader, error) {
	content, err := part.Open()
	if err != nil {
		return nil, err
	}
	r := &Reader{series: s, closers: []io.Closer{content}, in: stream.NewInput(part.Origin, content), format: s.opts.FormatOf(part.Origin)}
	if isBinary(r.format) {
		if err := r.convert(content); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// Open returns a reader of a part that starts after from. The error wraps
// stream.ErrChanged if from is not a position in that text.
func (s *Series) Open(part Part, from source.Position) (*Reader, error) {
	name := s.opts.FormatOf(part.Origin)
	switch name {
	case JSONL, JSON, YAML, Text, Parquet:
	case CSV, XLSX:
		if err := csv.CheckSettings(s.opts.Source); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("%s: cannot read the format %q; use jsonl, json, csv, yaml, text, xlsx or parquet", part.Origin, name)
	}
	if from.Offset > 0 {
		s.timed = true
		return s.resume(part, from)
	}
	return s.open(part, func(r *Reader) error {
		if err := r.begin(); !stream.IsEnd(err) {
			return err
		}
		return nil
	})
}

func (s *Series) open(part Part, start func(*Reader) error) (*Reader, error) {
	r, err := s.newReader(part)
	if err != nil {
		return nil, err
	}
	if err := start(r); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}
