package file

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/format/stream"
)

const (
	// stopPollInterval is the longest that a read waits before it looks for a stop.
	stopPollInterval = 20 * time.Millisecond
	// lineGrace is how long a stopped reader waits for a writer that is silent within a line.
	lineGrace = 500 * time.Millisecond
	// maxLineGrace bounds the wait for a line that keeps coming. It is long, since
	// on a busy machine the time may be ours and not the writer's.
	maxLineGrace = 10 * time.Second
)

// errStopping ends the text for now, and not for good, so that half a record is never
// taken for a whole one.
var errStopping = fmt.Errorf("%w, as the run is stopping", stream.ErrQuiet)

// stoppableReader reads a pipe until it is stopped. It then takes the rest of the line that it
// is in, a byte at a time, so that the pipe's next reader starts on a whole line.
// Stop and Close may be called beside Read.
type stoppableReader struct {
	stopped atomic.Bool
	opened  chan struct{} // closed once pipe or openErr is set
	closed  chan struct{}
	close   func()

	pipe    timedReader
	openErr error

	midLine  bool
	silence  time.Duration // of the writer, since the stop or its last byte
	deadline time.Time     // of the grace, once that has begun
	spent    bool          // the grace has run out, or the pipe has ended within it
}

// newStoppableReader opens the pipe on a goroutine, since that waits for a writer.
func newStoppableReader(open func() (io.Reader, io.Closer, error)) *stoppableReader {
	r := &stoppableReader{opened: make(chan struct{}), closed: make(chan struct{})}
	r.close = sync.OnceFunc(func() { close(r.closed) })
	go func() {
		pipe, closer, err := open()
		r.pipe = newTimedReader(pipe)
		r.openErr = err
		close(r.opened)
		if closer != nil {
			<-r.closed
			closer.Close() // nothing is lost if closing fails after reading
		}
	}()
	return r
}

func (r *stoppableReader) Stop() { r.stopped.Store(true) }

func (r *stoppableReader) Read(p []byte) (int, error) {
	if err := r.awaitOpen(); err != nil {
		return 0, err
	}
	for {
		select {
		case <-r.closed:
			return 0, io.ErrClosedPipe
		default:
		}
		stopped := r.stopped.Load()
		if stopped && !r.mayRead() {
			return 0, errStopping
		}
		if stopped && !r.pipe.busy() {
			p = p[:1]
		}
		n, err := r.pipe.readWithin(p, stopPollInterval)
		if n > 0 {
			r.midLine = p[n-1] != '\n'
			r.silence = 0
		} else if stopped {
			r.silence += stopPollInterval
		}
		if errors.Is(err, io.EOF) && r.midLine && r.stopped.Load() { // the same signal may have ended the writer
			r.spent = true
			err = nil
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

func (r *stoppableReader) awaitOpen() error {
	for {
		select {
		case <-r.opened:
			return r.openErr
		case <-time.After(stopPollInterval):
			if r.stopped.Load() {
				return errStopping
			}
		}
	}
}

// mayRead is for a reader that has been stopped.
func (r *stoppableReader) mayRead() bool {
	if r.spent || !r.midLine && !r.pipe.busy() {
		return false
	}
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(maxLineGrace)
	}
	r.spent = r.silence >= lineGrace || time.Now().After(r.deadline)
	return !r.spent
}

// allowLine has a stopped reader take one more line, for a record of several. The
// first of those lines renews the grace.
func (r *stoppableReader) allowLine(first bool) {
	r.midLine = true
	if first {
		r.deadline = time.Time{}
	}
}

func (r *stoppableReader) Close() error {
	r.Stop()
	r.close()
	return nil
}

// timedReader is a reader that can be given up on.
type timedReader interface {
	// readWithin returns 0 and nil if nothing has come in time.
	readWithin(p []byte, limit time.Duration) (int, error)
	// busy reports whether a read is under way whose bytes would be lost. Until it
	// has ended, p must be no shorter than it was.
	busy() bool
}

func newTimedReader(r io.Reader) timedReader {
	if polled, ok := newPolledReader(r); ok {
		return polled
	}
	_, waitsEmpty := r.(*io.PipeReader)
	return &backgroundReader{r: r, waitsEmpty: waitsEmpty}
}

// backgroundReader waits for any reader on a goroutine.
type backgroundReader struct {
	r io.Reader
	// waitsEmpty says that a read of no bytes waits until there are some. The
	// goroutine then takes nothing, which matters if it is given up on.
	waitsEmpty bool

	buffer  []byte
	pending chan readResult // nil unless the goroutine is running
}

type readResult struct {
	data []byte
	err  error
}

func (b *backgroundReader) busy() bool { return b.pending != nil && !b.waitsEmpty }

func (b *backgroundReader) readWithin(p []byte, limit time.Duration) (int, error) {
	if b.pending == nil {
		b.start(len(p))
	}
	select {
	case result := <-b.pending:
		b.pending = nil
		if b.waitsEmpty && result.err == nil {
			return b.r.Read(p)
		}
		return copy(p, result.data), result.err
	case <-time.After(limit):
		return 0, nil
	}
}

func (b *backgroundReader) start(size int) {
	if b.waitsEmpty {
		size = 0
	}
	if len(b.buffer) < size {
		b.buffer = make([]byte, size)
	}
	buffer := b.buffer[:size]
	pending := make(chan readResult, 1)
	b.pending = pending
	go func() {
		n, err := b.r.Read(buffer)
		pending <- readResult{buffer[:n], err}
	}()
}
