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
	// valveTick is the longest that a valve waits before it looks for a stop.
	valveTick = 20 * time.Millisecond
	// lineGrace is how long a valve that was shut waits for a writer that is silent within a line.
	lineGrace = 500 * time.Millisecond
	// longestGrace bounds the wait for a line that keeps coming. It is long, since
	// on a busy machine the time may be ours and not the writer's.
	longestGrace = 10 * time.Second
)

// errShut ends the text for now, and not for good, so that half a record is never
// taken for a whole one.
var errShut = fmt.Errorf("%w, as the run is stopping", stream.ErrQuiet)

// valve reads a pipe until it is shut. It then takes the rest of the line that it
// is in, a byte at a time, so that the pipe's next reader starts on a whole line.
// Shut and Close may be called beside Read.
type valve struct {
	shut   atomic.Bool
	opened chan struct{} // closed once pipe or openErr is set
	closed chan struct{}
	close  func()

	pipe    timedReader
	openErr error

	midLine  bool
	silence  time.Duration // of the writer, since the valve was shut or its last byte
	deadline time.Time     // of the grace, once that has begun
	spent    bool          // the grace has run out, or the pipe has ended within it
}

// newValve opens the pipe on a goroutine, since that waits for a writer.
func newValve(open func() (io.Reader, io.Closer, error)) *valve {
	v := &valve{opened: make(chan struct{}), closed: make(chan struct{})}
	v.close = sync.OnceFunc(func() { close(v.closed) })
	go func() {
		pipe, closer, err := open()
		v.pipe = newTimedReader(pipe)
		v.openErr = err
		close(v.opened)
		if closer != nil {
			<-v.closed
			closer.Close() // nothing is lost if closing fails after reading
		}
	}()
	return v
}

func (v *valve) Shut() { v.shut.Store(true) }

func (v *valve) Read(p []byte) (int, error) {
	if err := v.awaitOpen(); err != nil {
		return 0, err
	}
	for {
		select {
		case <-v.closed:
			return 0, io.ErrClosedPipe
		default:
		}
		shut := v.shut.Load()
		if shut && !v.mayRead() {
			return 0, errShut
		}
		if shut && !v.pipe.busy() {
			p = p[:1]
		}
		n, err := v.pipe.readWithin(p, valveTick)
		if n > 0 {
			v.midLine, v.silence = p[n-1] != '\n', 0
		} else if shut {
			v.silence += valveTick
		}
		if errors.Is(err, io.EOF) && v.midLine && v.shut.Load() { // the same signal may have ended the writer
			v.spent, err = true, nil
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

func (v *valve) awaitOpen() error {
	for {
		select {
		case <-v.opened:
			return v.openErr
		case <-time.After(valveTick):
			if v.shut.Load() {
				return errShut
			}
		}
	}
}

// mayRead is for a valve that has been shut.
func (v *valve) mayRead() bool {
	if v.spent || !v.midLine && !v.pipe.busy() {
		return false
	}
	if v.deadline.IsZero() {
		v.deadline = time.Now().Add(longestGrace)
	}
	v.spent = v.silence >= lineGrace || time.Now().After(v.deadline)
	return !v.spent
}

// allowLine has a shut valve take one more line, for a record of several. The
// first of those lines renews the grace.
func (v *valve) allowLine(first bool) {
	v.midLine = true
	if first {
		v.deadline = time.Time{}
	}
}

func (v *valve) Close() error {
	v.Shut()
	v.close()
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
