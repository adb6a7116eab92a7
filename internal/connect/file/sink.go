package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

const (
	sinkMarkVersion  = 1
	mostQueued       = 64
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
}

// Sink is an output. One goroutine may write or queue while others call Len, Flush and Sync.
type Sink struct {
	name    string
	w       io.Writer
	closer  io.Closer // nil for a stream that is not ours
	regular *os.File  // nil unless the output can be synced and read back

	queue    chan []byte
	flushing sync.Mutex // keeps what is taken from the queue in order

	length  atomic.Int64          // the queue included
	settled atomic.Int64          // the length when it last went to the disk
	fault   atomic.Pointer[error] // once a write or a sync has failed, the file's end is in doubt

	synced     Mark
	newFolders []string // those that have gained a name since the last Sync
}

// Stream returns a sink that writes to standard output, given as w, and does
// not close it.
func Stream(w io.Writer) *Sink { return newSink("standard output", w) }

func newSink(name string, w io.Writer) *Sink {
	return &Sink{name: name, w: w, queue: make(chan []byte, mostQueued)}
}

// Create returns a sink that writes path from its start, making the file and
// its folders if need be.
func Create(path string) (*Sink, error) {
	if isPipe(path) {
		return openDevice(path, 0)
	}
	folders := []string{filepath.Dir(path)}
	for last := folders[0]; last != filepath.Dir(last); last = filepath.Dir(last) {
		if _, err := os.Stat(last); err == nil {
			break
		}
		folders = append(folders, filepath.Dir(last))
	}
	if err := os.MkdirAll(folders[0], 0o777); err != nil {
		return nil, writeError(path, err)
	}
	s, err := openLocked(path, os.O_CREATE)
	if err != nil {
		return nil, err
	}
	s.newFolders = folders
	return s.cutTo(0)
}

// Resume returns a sink that goes on from a mark, and cuts off what was written
// after it. A file that is not the one that was marked is left untouched.
func Resume(path string, m Mark) (*Sink, error) {
	const advice = "put it back, or start afresh with an empty state directory"
	if m.Version > sinkMarkVersion {
		return nil, fmt.Errorf("%s: its state was saved by a newer version of Garnish; upgrade to go on", path)
	}
	if isPipe(path) {
		return openDevice(path, m.Length)
	}
	s, err := openLocked(path, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: the output is missing, and %d bytes were committed to it; %s", path, m.Length, advice)
	} else if err != nil {
		return nil, err
	}
	if err := s.check(m); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w; %s", path, err, advice)
	}
	return s.cutTo(m.Length)
}

// check goes by content, which survives a move to another disk. Only where
// nothing was committed does it have to go by identity.
func (s *Sink) check(m Mark) error {
	info, err := s.regular.Stat()
	if err != nil {
		return cause(err)
	}
	if info.Size() < m.Length {
		return fmt.Errorf("the output has %d bytes, fewer than the %d that were committed to it", info.Size(), m.Length)
	}
	fingerprint, err := s.fingerprint(m.Length)
	if err != nil {
		return cause(err)
	}
	if m.Length > 0 && fingerprint != m.Fingerprint || m.Length == 0 && info.Size() > 0 && s.synced.Identity != m.Identity {
		return errors.New("the output is another file than the one that was being written")
	}
	return nil
}

func openDevice(path string, length int64) (*Sink, error) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, writeError(path, err)
	}
	s := newSink(path, f)
	s.closer = f
	s.length.Store(length)
	return s, nil
}

func openLocked(path string, flag int) (*Sink, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flag, 0o666)
	if err != nil {
		return nil, writeError(path, err)
	}
	if !tryLock(f) {
		f.Close()
		return nil, fmt.Errorf("%s: another process or output is writing this file; stop it, or name another file", path)
	}
	s := newSink(path, f)
	s.closer, s.regular = f, f
	s.synced.Identity, _ = identify(path)
	return s, nil
}

func (s *Sink) cutTo(length int64) (*Sink, error) {
	err := s.regular.Truncate(length)
	if err == nil {
		_, err = s.regular.Seek(length, io.SeekStart)
	}
	if err != nil {
		s.Close()
		return nil, writeError(s.name, err)
	}
	s.length.Store(length)
	return s, nil
}

// Write hands p to the system at once. After it has failed, so does every later
// Write, Flush and Sync, so that half a record is never committed.
func (s *Sink) Write(p []byte) (int, error) {
	s.Queue(p)
	if err := s.Flush(); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Queue leaves p to be written by the next Write, Flush or Sync, until the end of
// which it must not change.
func (s *Sink) Queue(p []byte) {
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
	for range len(s.queue) {
		if p := <-s.queue; s.fault.Load() == nil {
			if _, err := s.w.Write(p); err != nil {
				_ = s.fail(err)
			}
		}
	}
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return nil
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

// Sync makes all that has been written or queued durable, and returns its mark.
func (s *Sink) Sync() (Mark, error) {
	length := s.Len()
	if err := s.Flush(); err != nil {
		return Mark{}, err
	}
	if s.regular == nil {
		return Mark{Version: sinkMarkVersion, Length: length}, nil
	}
	if s.synced.Version != 0 && s.synced.Length == length {
		return s.synced, nil
	}
	if err := s.regular.Sync(); err != nil {
		return Mark{}, s.fail(err)
	}
	s.settled.Store(length)
	for _, folder := range s.newFolders {
		if err := syncFolder(folder); err != nil {
			return Mark{}, s.fail(err)
		}
	}
	fingerprint, err := s.fingerprint(length)
	if errors.Is(err, io.EOF) {
		err = errors.New("something else has cut the file short")
	}
	if err != nil {
		return Mark{}, s.fail(err)
	}
	s.synced, s.newFolders = Mark{sinkMarkVersion, length, s.synced.Identity, fingerprint}, nil
	return s.synced, nil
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
func (s *Sink) Close() error {
	closer := s.closer
	if s.closer = nil; closer == nil {
		return nil
	}
	if err := closer.Close(); err != nil {
		return writeError(s.name, err)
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
