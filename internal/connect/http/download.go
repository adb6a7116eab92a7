package http

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/compressed"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
)

const (
	maxPages = 1_000_000
	// How long a page after the first waits for a rate limit to pass.
	minPagePause, maxPageWait = 100 * time.Millisecond, 5 * time.Minute
)

// stamp names the content of all pages, and says how to ask whether it has changed.
type stamp struct{ content, etag, modified string }

const stampFormat = "1 %q %q %q"

func (s stamp) String() string { return fmt.Sprintf(stampFormat, s.content, s.etag, s.modified) }

// parseStamp takes what it cannot read for no stamp, which costs one download.
func parseStamp(text string) (s stamp) {
	if _, err := fmt.Sscanf(text, stampFormat, &s.content, &s.etag, &s.modified); err != nil {
		return stamp{}
	}
	return s
}

func (s stamp) conditions() http.Header {
	switch {
	case s.etag != "":
		return http.Header{"If-None-Match": {s.etag}}
	case s.modified != "":
		return http.Header{"If-Modified-Since": {s.modified}}
	}
	return nil
}

// validators returns what vouches for a reply. A time is to the second, so it
// cannot vouch for content that was served in the second that it was written.
func validators(header http.Header) (etag, modified string) {
	written, writtenErr := http.ParseTime(header.Get("Last-Modified"))
	served, servedErr := http.ParseTime(header.Get("Date"))
	if writtenErr == nil && servedErr == nil && served.Sub(written) >= time.Second {
		modified = header.Get("Last-Modified")
	}
	return header.Get("ETag"), modified
}

// download puts every page of an answer in a spool before any is read, so that
// a failure on the last cannot leave half a table, nor a slow reader time out.
type download struct {
	source *Source
	spool  spool
	room   int64 // how many bytes the spool may take
	forKey bool

	size  int64
	hash  xxh3.Hasher
	pages []page

	doubtful extent
}

// run returns source.ErrUnchanged if the server confirms old.
func (d *download) run(ctx context.Context, address *url.URL, old stamp) (stamp, error) {
	var now stamp
	conditions := old.conditions()
	seen := map[xxh3.Uint128]bool{}
	for {
		reply, err := d.get(ctx, address, conditions)
		if err != nil {
			return stamp{}, d.onPage(err)
		}
		conditions = nil
		if reply.StatusCode == http.StatusNotModified {
			reply.Body.Close()
			if d.isStillOnePage(ctx, reply) {
				return stamp{}, source.ErrUnchanged
			}
			continue // the first page is as it was, but there may now be more
		}
		next, err := d.take(reply)
		if err != nil {
			return stamp{}, err
		}
		if next == "" {
			if len(d.pages) == 1 { // one page's validators say nothing about the others
				now.etag, now.modified = validators(reply.Header)
			}
			now.content = fmt.Sprintf("%x", d.hash.Sum128().Bytes())
			return now, nil
		}
		seen[xxh3.HashString128(address.String())] = true
		address, err = follow(reply.Request.URL, next)
		switch {
		case err != nil:
			return stamp{}, fmt.Errorf("the link to page %d %w", len(d.pages)+1, err)
		case seen[xxh3.HashString128(address.String())]:
			return stamp{}, fmt.Errorf("the pages go round in a loop: page %d links to one that has been read", len(d.pages))
		case len(d.pages) == maxPages:
			return stamp{}, fmt.Errorf("there are more than %d pages", maxPages)
		}
	}
}

// take adds a page, and returns the reference of the next or "".
func (d *download) take(reply *http.Response) (next string, err error) {
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNoContent {
		if len(d.pages) == 0 {
			return "", &statusError{code: reply.StatusCode}
		}
		d.pages = append(d.pages, page{})
		return "", nil
	}
	if err := d.add(reply); err != nil {
		return "", d.onPage(err)
	}
	if next, linked := nextLink(reply.Header.Values("Link")); linked && d.source.settings.HTTP.Next == "" {
		return next, nil
	}
	return d.nextInBody(d.pages[len(d.pages)-1], reply.Request.URL)
}

// isStillOnePage takes a 304, which need not repeat the Link header (RFC 9110, 15.4.5).
// So unless the URL is a file's, it asks for the headers in full.
func (d *download) isStillOnePage(ctx context.Context, notModified *http.Response) bool {
	address := notModified.Request.URL
	if _, linked := nextLink(notModified.Header.Values("Link")); linked {
		return false
	}
	if formatOf("", address.Path) != "" && address.RawQuery == "" {
		return true
	}
	reply, err := d.source.client.request(ctx, http.MethodHead, address, nil)
	if err != nil {
		return false
	}
	discard(reply)
	_, linked := nextLink(reply.Header.Values("Link"))
	return reply.StatusCode == http.StatusOK && !linked
}

// get sits out a rate limit between pages. An outage starts the download again,
// so one with more pages than the limit allows would otherwise never end.
func (d *download) get(ctx context.Context, address *url.URL, conditions http.Header) (*http.Response, error) {
	for waited := time.Duration(0); ; {
		reply, err := d.source.client.get(ctx, address, conditions)
		asked, ok := throttled(err)
		pause := max(asked, waited, minPagePause)
		waited += pause
		if !ok || len(d.pages) == 0 || waited > maxPageWait || !wait.For(ctx, pause) {
			return reply, err
		}
	}
}

func (d *download) onPage(err error) error {
	if len(d.pages) == 0 {
		return err
	}
	return fmt.Errorf("page %d: %w", len(d.pages)+1, err)
}

func (d *download) add(reply *http.Response) error {
	body, packed, err := unpack(reply.Body)
	if err != nil {
		return err
	}
	defer body.Close()
	size, err := io.Copy(io.MultiWriter(d.spool, &d.hash), io.LimitReader(body, d.room-d.size+1))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return cutShort(err)
	} else if err != nil {
		return err
	}
	content := io.NewSectionReader(d.spool, d.size, size)
	d.size += size
	if d.size > d.room {
		return fmt.Errorf("the answer is larger than %d MiB", d.room>>20)
	}
	if isUnframed(reply) && !packed {
		if size == 0 && !d.forKey {
			return cutShort(errors.New("it is empty, and has no length"))
		}
		if err := d.noteUnframed(content); err != nil {
			return err
		}
	}
	p, err := d.examine(content, reply)
	if err == nil {
		d.pages = append(d.pages, p)
	}
	return err
}

// unpack undoes the compression of a file that is served as it is stored.
func unpack(body io.Reader) (content io.ReadCloser, packed bool, err error) {
	buffered := bufio.NewReader(body)
	// A reply that breaks off says so only once.
	if _, err := buffered.Peek(compressed.MagicBytes); err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	content, err = compressed.NewReader(buffered)
	if content != nil || err != nil {
		return content, true, err
	}
	return io.NopCloser(buffered), false, nil
}
