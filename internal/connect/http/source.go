// Package http reads rows from a URL, either whole or one key at a time.
//
// A URL's password, path and query and the values of headers may all be
// secrets, so messages show only the scheme and the host.
package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// How much the pages of one answer may hold together, unpacked.
const (
	maxLoadBytes  = 16 << 30
	maxFetchBytes = 16 << 20
)

// Source is a URL. It is a source.Snapshot and a connector.Fetcher.
type Source struct {
	name     string
	settings config.Source
	whole    bool
	template template
	client   *client

	endsLines atomic.Bool // the last answer that had no length ended in a line end
}

// New checks the settings and connects to nothing. name is what users call the
// source, as in "table products". Fetch puts the parts of a key where the URL
// names keyColumns. whole is format.Options.Whole.
func New(name string, src config.Source, keyColumns []string, whole bool) (*Source, error) {
	t, err := parseTemplate(src.HTTP.URL, keyColumns)
	if err != nil {
		return nil, fmt.Errorf("%s: http.url: %w", name, err)
	}
	if src.Format == "mmdb" {
		return nil, fmt.Errorf("%s: a MaxMind database must be a file; download it first", name)
	}
	if src.HTTP.Rows != "" && src.Format != "" && src.Format != "json" {
		return nil, fmt.Errorf("%s: http.rows needs format json, not %s", name, src.Format)
	}
	c, err := newClient(t.home, src.HTTP.Headers)
	if err != nil {
		return nil, fmt.Errorf("%s: http.headers: %w", name, err)
	}
	return &Source{name: name, settings: src, whole: whole, template: t, client: c}, nil
}

// Close closes the connections that are idle.
func (s *Source) Close() error {
	s.client.http.CloseIdleConnections()
	return nil
}

// Open downloads every page. It resumes only if they are what they were.
func (s *Source) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	r, _, err := s.load(ctx, stamp{})
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	if from.Offset > 0 && from.Mark != r.mark {
		r.Close()
		return nil, fmt.Errorf("%s: cannot resume, because the URL now gives other content; start again with empty state", s.name)
	}
	r.skip = from.Offset
	return r, nil
}

// Reopen downloads every page, unless the server says that nothing has changed.
func (s *Source) Reopen(ctx context.Context, have string) (source.Reader, string, error) {
	old := parseStamp(have)
	r, now, err := s.load(ctx, old)
	if errors.Is(err, source.ErrUnchanged) {
		return nil, "", err
	} else if err != nil {
		return nil, "", s.explain(ctx, err)
	}
	if now.content == old.content {
		r.Close()
		return nil, "", source.ErrUnchanged
	}
	return r, now.String(), nil
}

func (s *Source) load(ctx context.Context, old stamp) (*reader, stamp, error) {
	if len(s.template.holes) > 0 {
		return nil, stamp{}, errors.New("the URL has a placeholder for a key; set on_demand, or take it out")
	}
	d, now, err := s.downloadWhole(ctx, s.template.home, old, func() (*download, error) {
		file, err := newTempFile()
		return &download{source: s, spool: file, room: maxLoadBytes}, err
	})
	if err != nil {
		return nil, stamp{}, err
	}
	r, err := d.reader(s.whole)
	if err != nil {
		return nil, stamp{}, err
	}
	r.mark = stamp{content: now.content}.String()
	return r, now, nil
}

// Fetch asks the URL about one key. Status 204, 404 or 410, null and an empty
// list all mean that it is unknown, but for a 404 that is a web page.
func (s *Source) Fetch(ctx context.Context, key []string) ([][]byte, error) {
	rows, err := s.fetch(ctx, key)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	return rows, nil
}

func (s *Source) fetch(ctx context.Context, key []string) ([][]byte, error) {
	address, err := s.template.expand(key)
	if address == nil {
		return nil, err
	}
	var d *download
	begin := func() (*download, error) {
		d = &download{source: s, spool: &memory{}, room: maxFetchBytes, forKey: true}
		return d, nil
	}
	if _, _, err := s.downloadWhole(ctx, address, stamp{}, begin); err != nil {
		if status, ok := errors.AsType[*statusError](err); ok && len(d.pages) == 0 {
			return nil, status.forKey(err)
		}
		return nil, err
	}
	r, err := d.reader(true)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var rows [][]byte
	for chunk := (source.Chunk{Size: 64 << 10}); ; {
		if err := r.Read(ctx, &chunk); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for _, record := range chunk.Records {
			err := record.Err
			if err == nil {
				err = event.Validate(record.JSON)
			}
			if err != nil {
				return nil, fmt.Errorf("line %d of the reply: %w", record.Line, err)
			}
			rows = append(rows, bytes.Clone(record.JSON))
		}
	}
}

// forKey returns what an answer to a request for one key means: nil if the key is unknown.
func (e *statusError) forKey(whole error) error {
	switch e.code {
	case http.StatusNotFound:
		if e.webPage {
			return source.ErrNoSuchPage
		}
		return nil
	case http.StatusNoContent, http.StatusGone:
		return nil
	case http.StatusBadRequest, http.StatusRequestURITooLong, http.StatusUnprocessableEntity:
		return &connector.KeyError{Err: whole}
	}
	return whole
}

// explain names the source in an error.
func (s *Source) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %s: %w", s.name, origin(s.template.home), err)
}
