package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/csv"
	"example.com/garnish/internal/format/json"
	"example.com/garnish/internal/format/jsonl"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/format/text"
	"example.com/garnish/internal/format/yaml"
)

// Reader is the source.Reader of one text. Read passes stream.ErrPending on,
// and may be called again after it.
type Reader struct {
	series   *Series
	closers  []io.Closer
	columns  []string // of a Parquet file
	in       *stream.Input
	format   string
	mark     mark
	cutter   stream.Cutter // nil until enough of the text has come
	warnings []source.Warning
	outdated string // a setting that has changed since an earlier run began the text
}

// Read implements source.Reader.
func (r *Reader) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	err := cmp.Or(ctx.Err(), r.checkOutdated())
	if err == nil && r.cutter == nil {
		err = r.begin()
	}
	if err == nil {
		err = r.cutter.Cut(c)
	}
	if err == nil {
		err = r.series.checkFirstTime(c)
	}
	if err != nil {
		c.Reset()
		return err
	}
	if r.columns != nil {
		c.Columns = r.columns
	}
	if !r.series.opts.Once {
		c.Start.Mark = r.encodeMark()
	}
	c.Warnings = append(append(c.Warnings, r.warnings...), r.series.warnings...)
	r.warnings, r.series.warnings = nil, nil
	return nil
}

// Close implements source.Reader.
func (r *Reader) Close() (err error) {
	for _, closer := range slices.Backward(r.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// Position returns the point after the last chunk of a text that is not YAML.
func (r *Reader) Position() source.Position {
	if r.cutter == nil {
		return source.Position{Origin: r.in.Origin}
	}
	p := r.in.Position()
	p.Line += r.mark.openLines()
	p.Mark = r.encodeMark()
	return p
}

// Extent returns an offset up to which the text is known to have records.
func (r *Reader) Extent() int64 { return r.in.Extent() }

func (r *Reader) warn(topic, message string) {
	r.warnings = append(r.warnings, source.Warning{Topic: topic + " of " + r.in.Origin, Message: r.in.Origin + ": " + message})
}

// begin makes the decisions that the start of the text calls for. After
// stream.ErrPending it goes on from those that it could make.
func (r *Reader) begin() error {
	if err := r.recognise(); err != nil {
		return err
	}
	if r.format == JSON || r.format == JSONL {
		const sampleBytes = 64 << 10
		sample, end := r.in.Peek(sampleBytes)
		layout, settled := json.LayoutOfLines(sample)
		if r.format == JSON {
			layout = json.LayoutOf(sample)
		}
		if !settled && errors.Is(end, stream.ErrPending) {
			return end
		}
		r.mark.JSON.Layout = layout
		if r.series.opts.Source.Format == "" && !strings.Contains(extension(r.in.Origin), "json") && len(bytes.TrimSpace(sample)) > 0 && !bytes.ContainsAny(sample, "{[") {
			r.warn("format", "this is read as JSON Lines, which it does not look like; set format, as in format: csv")
		}
	}
	return r.startCutter()
}

func (r *Reader) startCutter() error {
	opts := r.series.opts
	switch {
	case r.format == CSV || r.format == XLSX:
		cutter, err := csv.New(r.in, csv.Config{
			Settings: opts.Source, Whole: opts.Whole, Hint: opts.hintOf(r.in.Origin), Types: &r.series.types, Header: r.mark.Header,
		})
		if err != nil {
			return err
		}
		header := cutter.Header()
		r.series.header = cmp.Or(r.series.header, header)
		vouched := r.mark.Header != nil || opts.Source.HeaderLine > 0
		if !vouched && !header.SharesName(r.series.header) {
			return r.in.Errorf(header.Line, "this line has no name in common with the first file's header; "+
				"set columns if only some files have a header, or header_line if this is one")
		}
		r.cutter, r.mark.Header = cutter, header
	case r.format == YAML:
		cutter, err := yaml.New(r.in, config.KeyColumns(&r.series.opts.Source))
		if err != nil {
			return err
		}
		r.cutter, r.mark.Sum = cutter, cutter.Sum()
	case r.format == Text && opts.Source.Multiline != "":
		cutter, err := text.NewMultiline(r.in, opts.Source.Multiline)
		if err != nil {
			return err
		}
		r.cutter = cutter
	case r.format == Text:
		r.cutter = text.New(r.in)
	case r.format == Parquet || r.mark.JSON.Layout == json.Lines:
		r.cutter = jsonl.New(r.in)
	default:
		r.cutter = json.New(r.in, &r.mark.JSON)
	}
	return nil
}

// recognise applies the encoding and settles the line end.
func (r *Reader) recognise() error {
	if isBinary(r.format) {
		return nil
	}
	sampleBytes := 1 << 20
	if r.format == JSON || r.format == JSONL {
		sampleBytes = 64 << 10
	}
	if r.mark.Encoding == "" {
		sample, end := r.in.Peek(sampleBytes)
		if len(sample) == 0 || errors.Is(end, stream.ErrArriving) || errors.Is(end, stream.ErrPending) && !hasLine(sample) {
			return end
		}
		if err := r.checkKind(sample); err != nil {
			return err
		}
		r.mark.Encoding = cmp.Or(r.series.opts.Source.Encoding, stream.UTF8)
		if err := r.in.SetEncoding(r.mark.Encoding); err != nil {
			return fmt.Errorf("%s: %w", r.in.Origin, err)
		}
	}
	sample, _ := r.in.Peek(sampleBytes)
	if r.series.opts.Source.Encoding == "" && startsWithZeros(sample) {
		return r.in.Errorf(1, "the text has zero bytes between its letters, so it is not UTF-8; %s", stream.EncodingAdvice)
	}
	r.in.EOL = stream.LineEnd(sample, r.format == CSV && r.series.opts.Source.Quoting != "none")
	r.mark.EOL = r.in.EOL
	return nil
}

// startsWithZeros reports whether a text is valid as UTF-8 only because that allows zero
// bytes. A run of those is something else: a crash or a rotation may leave it in a log.
func startsWithZeros(sample []byte) bool {
	const size = 4
	zeros := bytes.Count(sample[:min(len(sample), size)], []byte{0})
	return 0 < zeros && zeros < size
}

// hasLine reports whether enough has come to judge a text by.
func hasLine(sample []byte) bool {
	return bytes.ContainsAny(sample, "\r\n") && len(sample) > 1 || bytes.HasSuffix(sample, []byte("}"))
}
