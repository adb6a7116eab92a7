package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// A mark has the oldest version that can say all that it has to.
const (
	plainMarkVersion  = 1
	newestMarkVersion = 2 // adds Array and Partial
)

const (
	maxQueued        = 64
	fingerprintBytes = 4 << 10
	settleBytes      = 1 << 20 // less than this is not worth a sync of its own
)

// Mark is how much of an output is committed, and how to know that output
// again. It is stored in state.
type Mark struct {
	Version  int    `json:"version"`
	Length   int64  `json:"length"`
	Identity string `json:"identity,omitempty"`
	// Fingerprint is a digest of the first and last bytes within Length. What
	// cannot be read back, such as a pipe, has none.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Array says that the output is a JSON array, which Length leaves open.
	Array bool `json:"array,omitempty"`
	// Partial says that the mark is about the file that is to replace the output.
	Partial bool `json:"partial,omitempty"`
}

// Sink is an output. One goroutine may write or queue while others call Len, Flush, Mark and Sync.
type Sink struct {
	name    string
	w       io.Writer
	closer  io.Closer // nil for a stream that is not ours
	regular *os.File  // nil unless the output can be synced and read back

	array    *jsonArray // nil unless the lines become an array
	packer   *packer    // nil unless they are compressed; it belongs to whoever is flushing
	replaced *Sink      // the output, while this sink writes a partial file in its place

	queue    chan []byte
	flushing sync.Mutex // keeps what is taken from the queue in order

	length  atomic.Int64          // the queue included; what was written to a packer counts in full
	settled atomic.Int64          // the length when it last went to the disk
	fault   atomic.Pointer[error] // once a write or a sync has failed, the file's end is in doubt

	marked     Mark
	unsynced   bool     // since that mark
	newFolders []string // those that have gained a name since the last Sync
}

// Stream returns a sink that writes to standard output, given as w, and does
// not close it.
func Stream(w io.Writer, array bool) *Sink {
	s := newSink("standard output", w)
	if array {
		s.beginArray()
	}
	return s
}

func newSink(name string, w io.Writer) *Sink {
	return &Sink{name: name, w: w, queue: make(chan []byte, maxQueued)}
}

// Write hands p to the system at once. After it has failed, so does every later
// Write, Flush, Mark and Sync, so that half a record is never committed.
func (s *Sink) Write(p []byte) (int, error) {
	s.Queue(p)
	if err := s.Flush(); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Queue leaves p to be written by the next Write, Flush or Mark, until the end of
// which it must not change. For an array, p must be whole lines.
func (s *Sink) Queue(p []byte) {
	if s.array != nil {
		p = s.array.elements(p)
	}
	if len(s.queue) == cap(s.queue) {
		_ = s.Flush() // the next call fails too
	}
	s.queue <- p
	s.length.Add(int64(len(p)))
}

// Flush hands the system all that was queued before the call.
func (s *Sink) Flush() error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	queued := len(s.queue)
	for range queued {
		if p := <-s.queue; s.fault.Load() == nil {
			if err := s.pass(p); err != nil {
				_ = s.fail(err)
			}
		}
	}
	if err := s.failure(); err != nil {
		return err
	}
	if queued > 0 && s.packer != nil {
		s.drainSoon()
	} else if queued > 0 {
		if err := s.endForNow(); err != nil {
			return s.fail(err)
		}
	}
	return nil
}

func (s *Sink) pass(p []byte) error {
	if s.packer != nil {
		return s.packer.write(s.w, p)
	}
	_, err := s.w.Write(p)
	return err
}

// Len returns the length of the output, committed or not.
func (s *Sink) Len() int64 { return s.length.Load() }

// Settle sends what has been written to the disk, which leaves less for the next
// Sync to wait for. It may be called beside any other method but Close. A failure
// is reported by the next Write or Sync.
func (s *Sink) Settle() {
	if length := s.Len(); s.regular != nil && s.settled.Load() < length-settleBytes {
		s.settled.Store(length)
		if err := s.regular.Sync(); err != nil {
			_ = s.fail(err)
		}
	}
}

// Mark hands the system all that has been written or queued, and returns its mark.
// That must not be committed before a Sync.
func (s *Sink) Mark() (Mark, error) {
	length := s.Len()
	if err := s.Flush(); err != nil {
		return Mark{}, err
	}
	if s.packer != nil {
		var err error
		length, err = s.drain()
		if err != nil {
			return Mark{}, err
		}
	}
	if s.regular == nil {
		return Mark{Version: plainMarkVersion, Length: length}, nil
	}
	if s.marked.Version != 0 && s.marked.Length == length {
		return s.marked, nil
	}
	fingerprint, err := s.fingerprint(length)
	if errors.Is(err, io.EOF) {
		err = errors.New("something else has cut the file short")
	}
	if err != nil {
		return Mark{}, s.fail(err)
	}
	s.unsynced = true
	s.marked = Mark{
		Version: plainMarkVersion, Length: length, Identity: s.marked.Identity, Fingerprint: fingerprint,
		Array: s.array != nil, Partial: s.replaced != nil,
	}
	if s.marked.Array || s.marked.Partial {
		s.marked.Version = newestMarkVersion
	}
	return s.marked, nil
}

// Sync makes the output durable up to its last mark. It may be called beside Write,
// Queue and Flush.
func (s *Sink) Sync() error {
	if !s.unsynced {
		return s.failure()
	}
	s.settled.Store(s.Len())
	if err := s.regular.Sync(); err != nil {
		return s.fail(err)
	}
	for _, folder := range s.newFolders {
		if err := syncFolder(folder); err != nil {
			return s.fail(err)
		}
	}
	s.newFolders = nil
	s.unsynced = false
	return s.failure() // a Settle may have been the one to hear of it
}

func (s *Sink) fingerprint(length int64) (string, error) {
	size := min(length, fingerprintBytes)
	ends := make([]byte, 2*size)
	if _, err := s.regular.ReadAt(ends[:size], 0); err != nil {
		return "", err
	}
	if _, err := s.regular.ReadAt(ends[size:], length-size); err != nil {
		return "", err
	}
	return fmt.Sprintf("%016x", xxh3.Hash(ends)), nil
}

// Close releases the file and its lock. It does not sync.
func (s *Sink) Close() (err error) {
	if s.array != nil && s.regular == nil && s.fault.Load() == nil {
		s.array = nil
		_, err = s.Write([]byte(arrayEnd))
	}
	if s.replaced != nil {
		err = s.replaced.Close()
	}
	return errors.Join(err, s.closeFile())
}

func (s *Sink) closeFile() error {
	closer := s.closer
	s.closer = nil
	if closer == nil {
		return nil
	}
	var drainErr error
	if s.packer != nil {
		_, drainErr = s.drain()
	}
	if err := closer.Close(); err != nil {
		return writeError(s.name, err)
	}
	return drainErr
}

func (s *Sink) failure() error {
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (s *Sink) fail(err error) error {
	err = writeError(s.name, err)
	s.fault.Store(&err)
	return err
}

func writeError(name string, err error) error {
	if isDiskFull(err) {
		return fmt.Errorf("%s: the disk is full (%w); free some space and run again", name, cause(err))
	}
	return fmt.Errorf("%s: cannot write: %w", name, cause(err))
}
