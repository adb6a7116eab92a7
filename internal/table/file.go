package table

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

// file is a file that views may still read after the table is done with it. It
// is closed when the last of them is collected, or by Close.
type file struct {
	*os.File
	leftover bool // it could not be removed while open, as on Windows
}

// unlink removes the file's name now, or else once the file is unreachable.
func (f *file) unlink() {
	if err := os.Remove(f.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.leftover = true
		runtime.AddCleanup(f, func(open *os.File) { _ = closeAndRemove(open) }, f.File)
	}
}

func (f *file) close() error {
	if f.leftover {
		return closeAndRemove(f.File)
	}
	return f.Close()
}

func closeAndRemove(f *os.File) error { return errors.Join(f.Close(), os.Remove(f.Name())) }

// bufferBytes is small because each table on disk keeps a buffer, outside the budget.
const bufferBytes = 64 << 10

// appendFile is a file that one goroutine appends to, through a buffer, while
// others read and sync it.
type appendFile struct {
	*file
	written atomic.Int64 // where the buffer starts; changed only under mu

	mu     sync.Mutex
	buffer []byte
}

func (f *appendFile) append(data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.buffer = append(f.buffer, data...)
	if len(f.buffer) < bufferBytes {
		return nil
	}
	return f.flushLocked()
}

func (f *appendFile) flushLocked() error {
	if _, err := f.WriteAt(f.buffer, f.written.Load()); err != nil {
		return err
	}
	f.written.Add(int64(len(f.buffer)))
	f.buffer = f.buffer[:0]
	if cap(f.buffer) > 2*bufferBytes {
		f.buffer = nil
	}
	return nil
}

func (f *appendFile) sync() error {
	f.mu.Lock()
	err := f.flushLocked()
	f.mu.Unlock()
	if err != nil {
		return err
	}
	return f.Sync()
}

// read fills dst from offset on, or as much of it as has been appended.
func (f *appendFile) read(dst []byte, offset int64) ([]byte, error) {
	stored := dst
	if offset+int64(len(dst)) > f.written.Load() {
		f.mu.Lock()
		written := f.written.Load()
		stored = dst[:min(max(written-offset, 0), int64(len(dst)))]
		buffered := f.buffer[min(max(offset-written, 0), int64(len(f.buffer))):]
		dst = dst[:len(stored)+copy(dst[len(stored):], buffered)]
		f.mu.Unlock()
	}
	_, err := f.ReadAt(stored, offset)
	if errors.Is(err, io.EOF) {
		err = damaged(f.Name(), "it has been cut short")
	}
	return dst, err
}

func damaged(path, how string) error {
	return fmt.Errorf("%s is damaged: %s; delete its folder to load the table afresh from its source", path, how)
}
