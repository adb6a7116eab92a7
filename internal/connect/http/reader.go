package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

// reader reads downloaded pages in turn. A position's Offset counts records
// across all pages, and its Mark names their content.
type reader struct {
	spool  spool
	series *format.Series
	mark   string
	skip   int64 // how many records an earlier run has had

	unread  []format.Part
	current source.Reader // nil between pages
	records int64
}

// reader takes over the spool. All pages are read in the first one's format and
// encoding, and share their CSV types.
func (d *download) reader(whole bool) (*reader, error) {
	r := &reader{spool: d.spool}
	options := format.Options{Source: d.source.settings, Whole: whole}
	for i, p := range d.pages {
		if p.rows == nil {
			continue
		}
		origin := d.source.name
		if len(d.pages) > 1 {
			origin = fmt.Sprintf("%s, page %d", origin, i+1)
		}
		options.Source.Format = cmp.Or(options.Source.Format, p.format)
		options.Source.Encoding = cmp.Or(options.Source.Encoding, p.encoding)
		r.unread = append(r.unread, format.Part{Origin: origin, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(p.rows, 0, p.rows.Size())), nil
		}})
	}
	r.series = format.NewSeries(options)
	if err := r.series.Survey(r.unread); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) Read(ctx context.Context, c *source.Chunk) error {
	for {
		if r.current != nil {
			if err := r.current.Read(ctx, c); err == nil {
				r.number(c)
				if len(c.Records) > 0 || c.Columns != nil {
					return nil
				}
				continue
			} else if !errors.Is(err, io.EOF) {
				return err
			}
			r.current.Close()
			r.current = nil
		}
		if len(r.unread) == 0 {
			c.Reset()
			return io.EOF
		}
		next, err := r.series.Open(r.unread[0], source.Position{})
		if err != nil {
			return err
		}
		r.current, r.unread = next, r.unread[1:]
	}
}

// number gives a page's chunk its place among all pages, and leaves out the
// records that are to be skipped.
func (r *reader) number(c *source.Chunk) {
	c.Decode()
	skipped := min(max(r.skip-r.records, 0), int64(len(c.Records)))
	c.Start.Offset = max(r.records, r.skip)
	c.Start.Mark = r.mark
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
