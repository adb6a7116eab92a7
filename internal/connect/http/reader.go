package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/garnish/internal/format"
	"example.com/garnish/internal/source"
)

// reader reads downloaded pages in turn. A position's Offset counts records
// across all pages, and its Mark names their content.
type reader struct {
	source *Source
	spool  spool
	pages  []page
	whole  bool
	mark   string
	skip   int64 // how many records an earlier run has had

	opened  int           // how many pages have been begun
	current source.Reader // of the last of them, or nil
	records int64
}

func (r *reader) Read(ctx context.Context, c *source.Chunk) error {
	for {
		if r.current != nil {
			if err := r.current.Read(ctx, c); err == nil {
				if r.number(c); len(c.Records) > 0 || c.Columns != nil {
					return nil
				}
				continue
			} else if !errors.Is(err, io.EOF) {
				return err
			}
			r.current.Close()
			r.current = nil
		}
		if r.opened == len(r.pages) {
			c.Reset()
			return io.EOF
		}
		if err := r.openNext(); err != nil {
			return err
		}
	}
}

func (r *reader) openNext() error {
	p := r.pages[r.opened]
	if r.opened++; p.rows == nil {
		return nil
	}
	origin, settings := r.source.name, r.source.settings
	if len(r.pages) > 1 {
		origin = fmt.Sprintf("%s, page %d", origin, r.opened)
	}
	if settings.Format = p.format; p.format == "tsv" {
		settings.Format, settings.Delimiter = "csv", cmp.Or(settings.Delimiter, "\t")
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(p.rows, 0, p.rows.Size())), nil }
	current, err := format.Open(origin, open, format.Options{Source: settings, Whole: r.whole})
	if err == nil {
		r.current = current
	}
	return err
}

// number gives a page's chunk its place among all pages, and leaves out the
// records that are to be skipped.
func (r *reader) number(c *source.Chunk) {
	c.Decode()
	skipped := min(max(r.skip-r.records, 0), int64(len(c.Records)))
	c.Start.Offset, c.Start.Mark = max(r.records, r.skip), r.mark
	for i := range c.Records {
		r.records++
		c.Records[i].End = r.records
	}
	c.Records = slices.Delete(c.Records, 0, int(skipped))
}

func (r *reader) Close() error {
	if r.current != nil {
		r.current.Close()
	}
	return r.spool.Close()
}
