package file

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/source"
)

const (
	pipeBlockBytes = 64 << 10
	pipeBlocks     = 128

	// CSV types are judged on what has come when a pipe has been silent for
	// lullTime, or has trickled for longestBurst.
	lullTime     = 100 * time.Millisecond
	longestBurst = time.Second
)

// pipeLog is standard input, or a followed pipe, as a source.Log. Its end is
// always the last whole record that has arrived.
type pipeLog struct {
	progress
	reader *format.Reader
	ended  bool
}

func (s *Source) openPipe() (source.Reader, error) {
	l, origin := &pipeLog{}, originOf(s.path)
	open := func() (io.ReadCloser, error) {
		stored, err := s.openStored(s.path)
		if err != nil {
			return nil, err
		}
		return unpack(origin, stored, &l.read)
	}
	part := format.Part{Origin: origin, Open: open}
	if _, size := regularFile(s.stdin); s.path == stdinPath && size >= 0 {
		l.total.Store(size) // a redirected file never keeps its reader waiting
	} else {
		part.Open = func() (io.ReadCloser, error) {
			return startReadAhead(open, s.format.FormatOf(origin) == format.CSV), nil
		}
	}
	var err error
	if l.reader, err = format.NewSeries(s.format).Open(part, source.Position{}); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *pipeLog) Read(ctx context.Context, c *source.Chunk) error {
	err := l.reader.Read(ctx, c)
	if l.ended = errors.Is(err, io.EOF); stream.IsEnd(err) {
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

// readAhead reads a pipe on a goroutine of its own, so that Read never waits.
// A fixed number of blocks goes round between the two.
type readAhead struct {
	full, free chan []byte
	stop       chan struct{}
	end        error // set before full is closed

	block, unread []byte

	// With patient, Read tells a pause within a burst from a lull. The times are
	// counted from start.
	patient           bool
	start             time.Time
	burstAt, latestAt atomic.Int64
	// askedAt is when the read of the pipe that is under way began, or 0. Time
	// that is spent waiting for a free block is no silence of the pipe's.
	askedAt atomic.Int64
}

func startReadAhead(open func() (io.ReadCloser, error), patient bool) *readAhead {
	r := &readAhead{
		full: make(chan []byte, pipeBlocks), free: make(chan []byte, pipeBlocks), stop: make(chan struct{}),
		patient: patient, start: time.Now(),
	}
	go func() {
		defer close(r.full)
		r.end = r.pump(open)
	}()
	return r
}

func (r *readAhead) pump(open func() (io.ReadCloser, error)) error {
	pipe, err := open()
	if err != nil {
		return errors.Unwrap(err) // the reader of the text names the origin again
	}
	defer pipe.Close()
	for made := 0; ; {
		if made < pipeBlocks && len(r.free) == 0 {
			r.free <- make([]byte, pipeBlockBytes)
			made++
		}
		var block []byte
		select {
		case block = <-r.free:
		case <-r.stop:
			return io.EOF
		}
		r.askedAt.Store(max(int64(time.Since(r.start)), 1))
		n, err := pipe.Read(block[:pipeBlockBytes])
		r.askedAt.Store(0)
		if now := int64(time.Since(r.start)); now-r.latestAt.Swap(now) > int64(lullTime) {
			r.burstAt.Store(now)
		}
		if r.full <- block[:n]; err != nil {
			return err
		}
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.block != nil {
			r.free <- r.block
			r.block = nil
		}
		select {
		case block, open := <-r.full:
			if !open {
				return 0, r.end
			}
			r.block, r.unread = block, block
		default:
			now := time.Since(r.start)
			if r.patient && now-time.Duration(r.latestAt.Load()) < lullTime && now-time.Duration(r.burstAt.Load()) < longestBurst {
				return 0, stream.ErrArriving
			}
			if asked := time.Duration(r.askedAt.Load()); asked > 0 && now-asked >= stream.QuietTime {
				return 0, stream.ErrQuiet
			}
			return 0, stream.ErrPending
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Close ends the goroutine, as soon as any read that it is in has returned.
func (r *readAhead) Close() error {
	select {
	case <-r.stop:
	default:
		close(r.stop)
	}
	return nil
}
