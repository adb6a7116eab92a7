package http

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"example.com/garnish/internal/base/wait"
)

// A reply with no length and no chunks ends when its connection does, so one that
// was cut looks like one that is whole. Unless its content shows where it ends,
// it is asked for again until the answers agree.

const (
	maxAttempts = 6
	// askPause gives whatever cut a reply the time to pass.
	askPause = 250 * time.Millisecond
)

func isUnframed(reply *http.Response) bool {
	return reply.ProtoMajor < 2 && reply.ContentLength < 0 && len(reply.TransferEncoding) == 0 && !reply.Uncompressed
}

// extent is how far the pages of an answer went that may have been cut.
type extent struct {
	pages        int
	lines, bytes int64
	midLine      bool // one of them ended within a line
}

func (e *extent) Write(p []byte) (int, error) {
	e.lines += int64(bytes.Count(p, []byte{'\n'}))
	e.bytes += int64(len(p))
	return len(p), nil
}

// noteUnframed takes a page that is not compressed, which would show a cut.
func (d *download) noteUnframed(content *io.SectionReader) error {
	if d.isWholeJSON(content) {
		return nil
	}
	d.doubtful.pages++
	if content.Size() == 0 {
		return nil
	}
	last := make([]byte, 1)
	if _, err := content.ReadAt(last, content.Size()-1); err != nil {
		return err
	}
	d.doubtful.midLine = d.doubtful.midLine || last[0] != '\n'
	_, err := io.Copy(&d.doubtful, io.NewSectionReader(content, 0, content.Size()))
	return err
}

// isWholeJSON reports whether a page is one JSON value that no more rows could follow.
func (d *download) isWholeJSON(content *io.SectionReader) bool {
	w := walker{decoder: json.NewDecoder(io.NewSectionReader(content, 0, content.Size()))}
	w.decoder.UseNumber()
	if w.value("", 1) != nil || w.decoder.More() {
		return false
	}
	return w.first == json.Delim('[') || w.first == json.Delim('{') && (d.forKey || d.source.settings.HTTP.Rows != "")
}

// confirms reports whether an answer bears out the one before. Their bytes may
// differ, as where they tell the time.
func (e extent) confirms(earlier extent) bool {
	if e.midLine {
		return earlier.midLine && e.lines == earlier.lines && e.bytes == earlier.bytes
	}
	return e.lines >= earlier.lines
}

// downloadWhole returns the first download that cannot have been cut, or that
// others bear out. The caller closes its spool.
func (s *Source) downloadWhole(ctx context.Context, address *url.URL, old stamp, begin func() (*download, error)) (*download, stamp, error) {
	var earlier extent
	for ask, agreed := 0, 0; ask < maxAttempts; ask++ {
		d, err := begin()
		if err != nil {
			return nil, stamp{}, err
		}
		now, err := d.run(ctx, address, old)
		if err != nil {
			d.spool.Close()
			return nil, stamp{}, err
		}
		agreed++
		if ask == 0 || !d.doubtful.confirms(earlier) {
			agreed = 0
		}
		if s.accepts(d, agreed) {
			return d, now, nil
		}
		d.spool.Close()
		earlier = d.doubtful
		if earlier.midLine && !d.forKey && !wait.For(ctx, askPause) {
			return nil, stamp{}, ctx.Err()
		}
	}
	return nil, stamp{}, cutShort(errors.New("it has no length, and ends within a line or somewhere else each time; have the server send Content-Length"))
}

// accepts takes how many answers in a row have borne out the one before. An end
// within a line needs more of them, and never passes from a table that has had none.
func (s *Source) accepts(d *download, agreed int) bool {
	switch {
	case d.doubtful.pages == 0:
		return true
	case d.doubtful.midLine:
		return agreed >= 2 && !s.endsLines.Load()
	case agreed == 0:
		return false
	}
	s.endsLines.Store(!d.forKey && d.doubtful.bytes > 0)
	return true
}
