package file

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/format/stream"
)

const (
	pipeBlockBytes = 64 << 10
	pipeBlocks     = 128

	// CSV types are judged on what has come when a pipe has been silent for
	// lullTime, or has trickled for longestBurst.
	lullTime     = 100 * time.Millisecond
	longestBurst = time.Second
)

// readAhead reads a pipe on a goroutine of its own, so that Read need not wait.
// A fixed number of blocks goes round between the two. After the pipe is stopped,
// Read waits for what is left and then returns errStopping.
type readAhead struct {
	pipe       *stoppableReader
	full, free chan []byte // a nil in full says that the pipe has let through all that it will
	more       chan struct{}
	stop       chan struct{}
	close      func()
	end        error // set before full is closed

	block, unread []byte
	delivered     int64
	drained       bool // the nil has come, and no more has been asked for
	abandoned     bool // Read takes the end for now as the end for good

	// With blocking, Read waits for bytes as a file's would.
	blocking bool
	// With patient, Read tells a pause within a burst from a lull. The times are
	// counted from start.
	patient           bool
	start             time.Time
	burstAt, latestAt atomic.Int64
	// askedAt is when the read of the pipe that is under way began, or 0. Time
	// that is spent waiting for a free block is no silence of the pipe's.
	askedAt atomic.Int64
}

func newReadAhead(pipe *stoppableReader, blocking, patient bool) *readAhead {
	r := &readAhead{
		pipe: pipe, full: make(chan []byte, pipeBlocks+1), free: make(chan []byte, pipeBlocks),
		more: make(chan struct{}, 1), stop: make(chan struct{}), blocking: blocking, patient: patient,
	}
	r.close = sync.OnceFunc(func() { close(r.stop) })
	return r
}

// begin starts the goroutine, which reads the pipe through unpack. It gives the
// bytes that are in the pipe already a moment to arrive.
func (r *readAhead) begin(unpack func(io.ReadCloser) (io.ReadCloser, error)) {
	r.start = time.Now()
	go func() {
		defer close(r.full)
		r.end = r.pump(unpack)
	}()
	select {
	case block, open := <-r.full:
		r.take(block, open)
	case <-time.After(lullTime):
	}
}

func (r *readAhead) pump(unpack func(io.ReadCloser) (io.ReadCloser, error)) error {
	pipe, err := unpack(r.pipe)
	if err != nil {
		return errors.Unwrap(err) // the reader of the text names the origin again
	}
	defer pipe.Close()
	for made, first := 0, true; ; {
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
		n, err := r.fill(pipe, block[:pipeBlockBytes])
		r.full <- block[:n]
		if err == nil {
			continue
		}
		if !errors.Is(err, errStopping) {
			return err
		}
		r.full <- nil
		select {
		case <-r.more:
			r.pipe.allowLine(first)
			first = false
		case <-r.stop:
			return io.EOF
		}
	}
}

func (r *readAhead) fill(pipe io.Reader, block []byte) (int, error) {
	r.askedAt.Store(max(int64(time.Since(r.start)), 1))
	n, err := pipe.Read(block)
	r.askedAt.Store(0)
	if now := int64(time.Since(r.start)); now-r.latestAt.Swap(now) > int64(lullTime) {
		r.burstAt.Store(now)
	}
	return n, err
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.block != nil {
			r.free <- r.block
			r.block = nil
		}
		switch {
		case r.abandoned:
			return 0, io.EOF
		case r.drained:
			return 0, errStopping
		}
		open, arrived := r.receive()
		if !arrived {
			return 0, r.silence()
		}
		if !open {
			return 0, r.end
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	r.delivered += int64(n)
	return n, nil
}

func (r *readAhead) receive() (open, arrived bool) {
	var block []byte
	if r.blocking || r.pipe.stopped.Load() {
		block, open = <-r.full
	} else {
		select {
		case block, open = <-r.full:
		default:
			return false, false
		}
	}
	r.take(block, open)
	return open, true
}

func (r *readAhead) take(block []byte, open bool) {
	r.block, r.unread = block, block
	r.drained = open && block == nil
}

// silence says what kind of pause the pipe is in.
func (r *readAhead) silence() error {
	now := time.Since(r.start)
	inBurst := now-time.Duration(r.latestAt.Load()) < lullTime && now-time.Duration(r.burstAt.Load()) < longestBurst
	if r.patient && inBurst {
		return stream.ErrArriving
	}
	if asked := time.Duration(r.askedAt.Load()); asked > 0 && now-asked >= stream.QuietTime {
		return stream.ErrQuiet
	}
	return stream.ErrPending
}

// askForLine has a drained pipe read to the end of one more line.
func (r *readAhead) askForLine() {
	r.drained = false
	r.more <- struct{}{}
}

// Close ends the goroutine.
func (r *readAhead) Close() error {
	r.close()
	return r.pipe.Close()
}
