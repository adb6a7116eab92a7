// Package state keeps the keyed state and timers of a pipeline's tasks.
//
// A [DB] is a folder. Each task has a [Store] in it, and each step a [Space] in that.
// A store works on tables in memory, where changes can be rolled back. A commit appends
// the changes to a log. Only when memory is short is a table flushed to a segment, a
// sorted file, so state that is short-lived or fits in memory never reaches one.
//
//	Get, Set, Delete  ->  memtable  -- flush -->  segments  -- merge -->  fewer segments
//	                         |
//	                       Commit  ->  commitlog
//
// The stored keys are laid out in keys.go, and the folder in folder.go and manifest.go.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	defaultMemoryBytes = 24 << 20
	// minShareBytes is the least that a store works in, however many there are.
	minShareBytes = 256 << 10
	// readerMemoryBytes lets a reader hold what most runs leave in their logs.
	readerMemoryBytes = 256 << 20
	// minWorkers keeps a long merge from holding up the short ones.
	minWorkers = 4
)

// ErrLocked reports that the folder is open elsewhere.
var ErrLocked = errors.New("in use by another run; stop that run, or choose another folder")

var (
	errClosed   = errors.New("already closed")
	errReadOnly = errors.New("it was opened read-only")
)

// Options configure a DB.
type Options struct {
	// MemoryBytes bounds all stores together. The default suits little state.
	MemoryBytes int64
	// SpareBytes, if not nil, returns further memory that they may use for now. It is called often, on any goroutine.
	SpareBytes func() int64
	// FS is the file system; nil means the disk. On any other, no work is done in the
	// background, so that the same calls always have the same effect.
	FS vfs.FS
	// Scratch is for state that need not outlast its Store: nothing is logged or synced.
	Scratch bool
}

// DB is a state folder. It is safe for concurrent use.
type DB struct {
	folder
	memoryBytes int64 // shared evenly by the open stores
	spareBytes  func() int64
	minLogBytes int64 // below which no log is cleaned
	lock        io.Closer
	tasksDir    string

	// start runs a flush or a merge, each of which first takes a place in its pool.
	start           func(work func())
	flushes, merges chan struct{}

	storeCount atomic.Int64

	mu        sync.Mutex
	stores    map[int]*Store // nil once closed
	temporary string         // see temporaryDir
}

// Open opens the state in dir, and makes it if dir is absent or empty.
func Open(dir string, options Options) (*DB, error) {
	return open(dir, options, false)
}

// OpenReadOnly opens the state in dir without changing anything there.
// Readers may share a folder with each other, but not with a writer.
func OpenReadOnly(dir string) (*DB, error) {
	return open(dir, Options{MemoryBytes: readerMemoryBytes}, true)
}

func open(dir string, options Options, readOnly bool) (*DB, error) {
	workers := max(runtime.GOMAXPROCS(0), minWorkers)
	memory := cmp.Or(options.MemoryBytes, defaultMemoryBytes)
	db := &DB{
		folder:      folder{fs: options.FS, dir: dir, scratch: options.Scratch, readOnly: readOnly},
		memoryBytes: memory,
		spareBytes:  options.SpareBytes,
		minLogBytes: min(minLogBytes, memory/4),
		start:       func(work func()) { work() },
		flushes:     make(chan struct{}, workers),
		merges:      make(chan struct{}, workers),
		stores:      map[int]*Store{},
	}
	if db.fs == nil {
		db.fs = disk
		db.start = func(work func()) { go work() }
	}
	db.tasksDir = db.path(tasksFolder)
	var err error
	db.lock, err = db.claim()
	if err != nil {
		return nil, db.describe(err)
	}
	if err := db.prepare(); err != nil {
		return nil, errors.Join(db.describe(err), db.Close())
	}
	return db, nil
}

// Close closes the stores, which must no longer be in use, and releases the folder.
// Changes that were not committed are lost.
func (db *DB) Close() error {
	db.mu.Lock()
	stores := db.stores
	db.stores = nil
	db.mu.Unlock()
	if stores == nil {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(stores)) {
		stores[id].Close()
	}
	var err error
	if db.temporary != "" {
		err = os.RemoveAll(db.temporary)
	}
	return db.describe(errors.Join(err, db.lock.Close()))
}

// Task opens the state of one task. A task has one open store at a time.
func (db *DB) Task(id int) (*Store, error) {
	if id < 0 || id > math.MaxInt32 {
		return nil, db.describe(fmt.Errorf("%d is no task number", id))
	}
	s := newStore(db, id)
	if err := db.add(s); err != nil {
		return nil, db.describe(err)
	}
	s.fail(s.recover())
	if err := s.Err(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (db *DB) add(s *Store) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	switch {
	case db.stores == nil:
		return errClosed
	case db.stores[s.task] != nil:
		return fmt.Errorf("task %d is already open", s.task)
	}
	db.stores[s.task] = s
	db.storeCount.Add(1)
	return nil
}

func (db *DB) remove(s *Store) {
	db.mu.Lock()
	defer db.mu.Unlock()
	delete(db.stores, s.task)
	db.storeCount.Add(-1)
}

func (db *DB) taskDir(task int) string { return db.fs.PathJoin(db.tasksDir, strconv.Itoa(task)) }

// temporaryDir returns the folder where a reader puts what does not fit in memory.
func (db *DB) temporaryDir() (dir string, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.temporary == "" {
		db.temporary, err = os.MkdirTemp("", "garnish-")
	}
	return db.temporary, err
}

// share is the memory that one store may use.
func (db *DB) share() int64 {
	memory := db.memoryBytes
	if db.spareBytes != nil {
		memory += db.spareBytes()
	}
	return max(memory/max(db.storeCount.Load(), 1), min(memory, minShareBytes))
}

// A folderError says which folder has failed.
type folderError struct {
	dir   string
	cause error
}

func (e *folderError) Error() string {
	text := fmt.Sprintf("state in %s: %v", e.dir, e.cause)
	if errors.Is(e.cause, syscall.ENOSPC) {
		return text + "; free some space and start again, to resume from the last commit"
	}
	return text
}

func (e *folderError) Unwrap() error { return e.cause }

func (db *DB) describe(err error) error {
	if _, described := errors.AsType[*folderError](err); described || err == nil {
		return err
	}
	return &folderError{dir: db.dir, cause: err}
}
