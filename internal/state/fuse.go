package state

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// flushCategory marks the files that Pebble writes to empty a memtable.
const flushCategory vfs.DiskWriteCategory = "pebble-memtable-flush"

// A fuse is the file system that Pebble sees. Pebble cannot survive a failure
// to write its log or manifest, and waits for ever on a flush that fails. So
// the first failure blows the fuse: the disk is never changed again, which
// leaves it as a crash would, and Pebble is let finish what it has begun.
//
// From then on, writes to open logs are discarded, and new logs and flushed
// tables go to memory, bounded by the memtables since commits are refused.
// Other tables fail to be written, which compactions can bear.
type fuse struct {
	vfs.FS
	memory *vfs.MemFS // flat: files are known by their base names
	noSync bool
	cause  atomic.Pointer[error]
}

func newFuse(disk vfs.FS, noSync bool) *fuse {
	return &fuse{FS: disk, memory: vfs.NewMem(), noSync: noSync}
}

// blow records err, unless an earlier failure is recorded.
func (f *fuse) blow(err error) {
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w; free some space and start again, to resume from the last commit", err)
	}
	f.cause.CompareAndSwap(nil, &err)
}

// failure returns what blew the fuse, or nil.
func (f *fuse) failure() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// attempt makes a change to the disk unless the fuse has blown, and reports
// whether it was made.
func (f *fuse) attempt(change func() error) bool {
	if f.failure() != nil {
		return false
	}
	err := change()
	if err != nil {
		f.blow(err)
	}
	return err == nil
}

func (f *fuse) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, category, func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f *fuse) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, category, func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f *fuse) create(name string, category vfs.DiskWriteCategory, onDisk func() (vfs.File, error)) (vfs.File, error) {
	table := strings.HasSuffix(name, ".sst")
	var file vfs.File
	created := f.attempt(func() (err error) {
		file, err = onDisk()
		return err
	})
	if created {
		return &fusedFile{File: file, fuse: f, table: table}, nil
	}
	if (table || strings.HasSuffix(name, ".blob")) && category != flushCategory {
		return nil, f.failure()
	}
	return f.memory.Create(f.PathBase(name), category)
}

func (f *fuse) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if file, err := f.memory.Open(f.PathBase(name)); err == nil {
		return file, nil
	}
	if strings.HasSuffix(name, ".blob") {
		// Pebble's options turn off the system's read-ahead, and a backlog is read in order.
		return f.FS.Open(name)
	}
	return f.FS.Open(name, options...)
}

func (f *fuse) Stat(name string) (vfs.FileInfo, error) {
	if info, err := f.memory.Stat(f.PathBase(name)); err == nil {
		return info, nil
	}
	return f.FS.Stat(name)
}

func (f *fuse) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &fusedFile{File: dir, fuse: f}, nil
}

func (f *fuse) Rename(old, name string) error {
	if !f.attempt(func() error { return f.FS.Rename(old, name) }) {
		_ = f.memory.Rename(f.PathBase(old), f.PathBase(name)) // a file on disk stays where it is
	}
	return nil
}

func (f *fuse) Remove(name string) error {
	f.attempt(func() error {
		if err := f.FS.Remove(name); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
	return nil
}

// Lock takes no lock, since the DB holds one on the whole folder.
func (f *fuse) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f *fuse) Unwrap() vfs.FS { return f.FS }

// A fusedFile is a file or folder on disk that is open for writing.
type fusedFile struct {
	vfs.File
	fuse *fuse
	// A table will be read back, so a write must not be discarded in silence. So
	// will a blob file, but Pebble panics if finishing one fails; the table that
	// refers to it is finished after it, and fails in its place.
	table bool
}

func (f *fusedFile) attempt(change func() error) error {
	if !f.fuse.attempt(change) && f.table {
		return f.fuse.failure()
	}
	return nil
}

func (f *fusedFile) sync(sync func() error) error {
	if f.fuse.noSync {
		return nil
	}
	return f.attempt(sync)
}

func (f *fusedFile) Write(p []byte) (int, error) {
	if err := f.attempt(func() error { _, err := f.File.Write(p); return err }); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *fusedFile) Sync() error     { return f.sync(f.File.Sync) }
func (f *fusedFile) SyncData() error { return f.sync(f.File.SyncData) }

func (f *fusedFile) SyncTo(length int64) (full bool, err error) {
	err = f.sync(func() (err error) { full, err = f.File.SyncTo(length); return err })
	return full, err
}

// Preallocate does nothing: reserving room for a whole log would make tiny
// state take tens of megabytes.
func (f *fusedFile) Preallocate(int64, int64) error { return nil }

func (f *fusedFile) Close() error {
	err := f.File.Close()
	return f.attempt(func() error { return err })
}
