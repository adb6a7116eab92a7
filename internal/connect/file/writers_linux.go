package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// writers tells whether a file is open for writing.
//
// The kernel refuses a read lease on such a file, but only a file's owner may ask
// for one. Other files are watched from the first time that they are asked about:
// one is being written from a change until its next close.
type writers struct {
	mu      sync.Mutex
	watcher int              // an inotify descriptor, if folders is not nil
	folders map[int32]string // by watch
	writing map[string]bool  // by resolved path
}

func (w *writers) has(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false // reading will say why
	}
	defer f.Close()
	if open, known := askByLease(f); known {
		return open
	}
	return w.askWatcher(resolve(path))
}

// askByLease takes a file that is open for reading only, and reports whether it
// is also open for writing.
func askByLease(f *os.File) (open, known bool) {
	if isRemote(f) {
		return false, false
	}
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		open = errors.Is(err, unix.EAGAIN)
		return open, open
	}
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // a lease that we hold can be given up
	return false, true
}

// isRemote finds the file systems that refuse a lease for reasons of their own.
func isRemote(f *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil {
		return true
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return true
	}
	return false
}

func (w *writers) askWatcher(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders == nil {
		watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return false // there is no way left to tell
		}
		w.watcher = watcher
		w.folders = map[int32]string{}
		w.writing = map[string]bool{}
		runtime.AddCleanup(w, func(watcher int) { unix.Close(watcher) }, watcher)
	}
	const changes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_DELETE | unix.IN_EXCL_UNLINK
	if watch, err := unix.InotifyAddWatch(w.watcher, filepath.Dir(path), changes); err == nil {
		w.folders[int32(watch)] = filepath.Dir(path)
	}
	w.readEvents()
	return w.writing[path]
}

// catchUp keeps the kernel's queue of events from overflowing between reloads.
func (w *writers) catchUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders != nil {
		w.readEvents()
	}
}

func (w *writers) readEvents() {
	var buffer [4096]byte
	for {
		n, err := unix.Read(w.watcher, buffer[:])
		if err != nil {
			return
		}
		for events := buffer[:n]; len(events) > 0; {
			var event unix.InotifyEvent
			size, _ := binary.Decode(events, binary.NativeEndian, &event) // the kernel gives whole events
			name := bytes.TrimRight(events[size:size+int(event.Len)], "\x00")
			w.note(event.Mask, filepath.Join(w.folders[event.Wd], string(name)))
			events = events[size+int(event.Len):]
		}
	}
}

func (w *writers) note(change uint32, path string) {
	switch {
	case change&unix.IN_Q_OVERFLOW != 0:
		clear(w.writing) // a close may have been missed
	case change&unix.IN_MODIFY != 0:
		w.writing[path] = true
	default:
		delete(w.writing, path)
	}
}
