package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/stream"
)

// pipeLog is standard input, or a named pipe, as a source.Log. Its end is always
// the last whole record that has arrived.
type pipeLog struct {
	progress
	reader *format.Reader
	ended  bool
}

// openRedirected reads a file that is standard input, and never keeps its reader waiting.
func (s *Source) openRedirected(size int64) (source.Reader, error) {
	l := new(pipeLog)
	l.total.Store(size)
	part := format.Part{Origin: stdinOrigin, Open: func() (io.ReadCloser, error) {
		return unpack(stdinOrigin, io.NopCloser(s.stdin), &l.read)
	}}
	var err error
	l.reader, err = format.NewSeries(s.format).Open(part, source.Position{})
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *pipeLog) Read(ctx context.Context, c *source.Chunk) error {
	err := l.reader.Read(ctx, c)
	l.ended = errors.Is(err, io.EOF)
	if stream.IsEnd(err) {
		return io.EOF
	}
	return err
}

func (l *pipeLog) Probe(context.Context) error {
	if l.ended {
		return source.ErrEnded
	}
	return nil
}

func (l *pipeLog) Close() error { return l.reader.Close() }

// pipeReader is the pipeLog of a real pipe, and a source.Draining. It takes nothing
// from the pipe before the first Read, so a stop while tables load loses nothing.
type pipeReader struct {
	pipeLog
	options format.Options
	origin  string
	ahead   *readAhead
	unwatch func() bool
	drained bool // all that was taken has been delivered
}

func (s *Source) openPipe(ctx context.Context) (source.Reader, error) {
	if _, size := regularFile(s.stdin); s.path == stdinPath && size >= 0 {
		return s.openRedirected(size)
	}
	pipe := newStoppableReader(func() (io.Reader, io.Closer, error) {
		if s.path == stdinPath {
			return s.stdin, nil, nil
		}
		f, err := os.Open(s.path)
		if err != nil {
			return nil, nil, cause(err)
		}
		return f, f, nil
	})
	origin := originOf(s.path)
	finite := s.path != stdinPath && !s.follow
	r := &pipeReader{options: s.format, origin: origin, ahead: newReadAhead(pipe, finite, s.format.FormatOf(origin) == format.CSV)}
	if !s.format.Whole {
		r.unwatch = context.AfterFunc(ctx, pipe.Stop)
		return r, nil
	}
	if err := r.begin(); err != nil { // a table outlasts the context of its load, and is not drained
		return nil, err
	}
	return &r.pipeLog, nil
}

func (*pipeReader) Drains() {}

func (r *pipeReader) Read(ctx context.Context, c *source.Chunk) error {
	if ctx.Err() != nil {
		r.ahead.pipe.Stop()
	}
	defer context.AfterFunc(ctx, r.ahead.pipe.Stop)()
	ctx = context.WithoutCancel(ctx)
	c.Reset()
	if r.drained {
		return context.Canceled
	}
	if r.reader == nil {
		if err := r.begin(); err != nil {
			return err
		}
	}
	err := r.pipeLog.Read(ctx, c)
	if errors.Is(err, io.EOF) && r.ahead.drained {
		return r.finishRecord(ctx, c)
	}
	return err
}

func (r *pipeReader) begin() (err error) {
	r.ahead.begin(func(pipe io.ReadCloser) (io.ReadCloser, error) { return unpack(r.origin, pipe, &r.read) })
	part := format.Part{Origin: r.origin, Open: func() (io.ReadCloser, error) { return r.ahead, nil }}
	r.reader, err = format.NewSeries(r.options).Open(part, source.Position{})
	if err != nil && r.ahead.drained { // a format that is read whole was stopped short
		r.drained = true
		return context.Canceled
	}
	return err
}

// finishRecord reads on to the end of a record that the stop has cut in two, such
// as one of several lines. Only the next record would end a multiline one.
func (r *pipeReader) finishRecord(ctx context.Context, c *source.Chunk) error {
	r.drained = true
	for arriving := r.options.Source.Multiline == ""; arriving && r.holdsText(); {
		before := r.ahead.delivered
		r.ahead.askForLine()
		if err := r.pipeLog.Read(ctx, c); !errors.Is(err, io.EOF) {
			return err
		}
		arriving = r.ahead.drained && r.ahead.delivered > before
	}
	if !r.holdsText() {
		return context.Canceled
	}
	at := r.reader.Position()
	r.ahead.abandoned = true
	if r.reader.Read(ctx, c) == nil && r.isWhole(c) {
		return nil
	}
	c.Reset()
	c.Start = at
	c.Warnings = append(c.Warnings, source.Warning{
		Topic:   "unfinished record of " + r.origin,
		Message: fmt.Sprintf("%s:%d: only a part of this record had been written when the run was stopped, so it is left out", r.origin, at.Line+1),
	})
	return nil
}

func (r *pipeReader) holdsText() bool { return r.reader.Extent() > r.reader.Position().Offset }

// isWhole judges records that have no line end. JSON shows by itself where it ends.
func (r *pipeReader) isWhole(c *source.Chunk) bool {
	if r.options.Source.Multiline != "" {
		return true
	}
	if r.options.FormatOf(r.origin) != format.JSONL {
		return false
	}
	c.Decode()
	for _, record := range c.Records {
		if record.Err != nil || event.Validate(record.JSON) != nil {
			return false
		}
	}
	return true
}

func (r *pipeReader) Close() error {
	r.unwatch()
	if r.reader == nil {
		return r.ahead.Close()
	}
	return r.reader.Close()
}
