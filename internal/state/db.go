// Package state keeps the keyed state and timers of a pipeline's tasks.
//
// A [DB] is a folder with one Pebble database. Each task has a [Store] in it,
// and each step a [Space] in that. Changes gather in the store's write-back
// cache, where they can be rolled back, and reach Pebble in one batch per
// commit. The stored format is laid out in keys.go.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// MinMemoryBytes is the least memory that a DB works in.
const MinMemoryBytes = 24 << 20

// ErrLocked reports that the folder is open elsewhere.
var ErrLocked = errors.New("in use by another run; stop that run, or choose another folder")

var errClosed = errors.New("already closed")

// Options configure a DB.
type Options struct {
	// MemoryBytes bounds the block cache, the memtables and all write-back
	// caches together. Less than MinMemoryBytes counts as that much.
	MemoryBytes int64
	// FS is the file system; nil means the disk.
	FS vfs.FS
	// Scratch is for state that will not be opened again: nothing is synced,
	// and there is no write-ahead log.
	Scratch bool
}

// DB is a state folder. It is safe for concurrent use.
//
// After the first failure to write, the folder stays as a crash at that moment
// would have left it, and every commit fails until the DB is opened again.
type DB struct {
	dir        string
	scratch    bool
	cacheBytes int64 // shared evenly by the open stores
	lock       io.Closer
	disk       *fuse

	// outgrown says that the last level's filters would not stay in Pebble's cache.
	// Reading a whole filter for one key costs far more than the search it spares.
	outgrown atomic.Bool

	storeCount atomic.Int64
	openTasks  sync.Map // the IDs of the open stores

	mu     sync.RWMutex // held for reading while Pebble is in use
	pebble *pebble.DB   // nil once closed
}

// Open opens the state in dir, and makes it if dir is absent or empty.
func Open(dir string, options Options) (*DB, error) {
	return open(dir, options, false)
}

// OpenReadOnly opens the state in dir without changing anything on disk.
// Readers may share a folder with each other, but not with a writer.
func OpenReadOnly(dir string) (*DB, error) {
	return open(dir, Options{}, true)
}

func open(dir string, options Options, readOnly bool) (*DB, error) {
	memory := max(options.MemoryBytes, MinMemoryBytes)
	// Two fifths go to the write-back caches, one to the batches that commits
	// make of their changed halves, and two to Pebble.
	db := &DB{dir: dir, scratch: options.Scratch, cacheBytes: memory / 5 * 2}
	f := folder{fs: options.FS, dir: dir, scratch: options.Scratch, readOnly: readOnly}
	if f.fs == nil {
		f.fs = disk
	}
	var err error
	db.lock, err = f.claim()
	if err != nil {
		return nil, db.describe(err)
	}
	db.disk = newFuse(f.fs, options.Scratch)
	settings := pebbleOptions(db.disk, memory/5*2)
	settings.DisableWAL = options.Scratch
	settings.ReadOnly = readOnly
	db.pebble, err = pebble.Open(f.fs.PathJoin(dir, pebbleFolder), settings)
	if cause := db.disk.failure(); cause != nil {
		if err == nil {
			_ = db.pebble.Close() // it could only repeat the cause
		}
		err = cause
	}
	if err != nil {
		return nil, db.describe(errors.Join(err, db.lock.Close()))
	}
	db.weighFilters(db.pebble.Metrics())
	return db, nil
}

// weighFilters sets outgrown. Filters take up to a sixteenth of tables of small
// entries, and may have an eighth of Pebble's cache, which is as large as ours.
func (db *DB) weighFilters(metrics *pebble.Metrics) {
	db.outgrown.Store(metrics.Levels[len(metrics.Levels)-1].TablesSize/16 > db.cacheBytes/8)
}

// Close releases the folder. Changes that were not committed are lost. It
// reports a failure to write even if a commit has reported it already.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pebble == nil {
		return nil
	}
	err := db.pebble.Close()
	db.pebble = nil
	if cause := db.disk.failure(); cause != nil {
		err = cause
	}
	return db.describe(errors.Join(err, db.lock.Close()))
}

// Task opens the state of one task. A task has one open store at a time.
func (db *DB) Task(id int) (*Store, error) {
	if id < 0 || id > math.MaxInt32 {
		return nil, db.describe(fmt.Errorf("%d is no task number", id))
	}
	if _, taken := db.openTasks.LoadOrStore(id, true); taken {
		return nil, db.describe(fmt.Errorf("task %d is already open", id))
	}
	db.storeCount.Add(1)
	s := newStore(db, id)
	if err := s.Err(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// share is the memory that one store's cache may use.
func (db *DB) share() int64 {
	return db.cacheBytes / max(db.storeCount.Load(), 1)
}

func (db *DB) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state in %s: %w", db.dir, err)
}

// get calls found with the value of key, if it has one. The value is valid
// only during the call.
func (db *DB) get(key []byte, found func(value []byte)) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.pebble == nil {
		return errClosed
	}
	// Pebble's Get skips the Bloom filters of the last level, where most keys are.
	it, err := db.pebble.NewIter(&pebble.IterOptions{UseL6Filters: !db.outgrown.Load()})
	if err != nil {
		return err
	}
	if it.SeekPrefixGE(key) {
		var value []byte
		value, err = it.ValueAndErr()
		if err == nil {
			found(value)
		}
	}
	return cmp.Or(it.Close(), err)
}

// view lends read an iterator over [lower, upper). No iterator outlives the
// call, so none pins a memtable or a file.
func (db *DB) view(lower, upper []byte, read func(*pebble.Iterator)) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.pebble == nil {
		return errClosed
	}
	it, err := db.pebble.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	read(it)
	return it.Close()
}

// write applies atomically what fill puts in a batch of about sizeBytes.
func (db *DB) write(sizeBytes int, durable bool, fill func(*pebble.Batch) error) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.pebble == nil {
		return errClosed
	}
	// Pebble's own stall on level 0 could not be ended after a failure.
	metrics := db.pebble.Metrics()
	for db.disk.failure() == nil && metrics.Levels[0].Sublevels >= maxSublevels {
		time.Sleep(5 * time.Millisecond)
		metrics = db.pebble.Metrics()
	}
	db.weighFilters(metrics)
	if err := db.disk.failure(); err != nil {
		return err
	}
	batch := db.pebble.NewBatchWithSize(sizeBytes)
	defer batch.Close()
	if err := fill(batch); err != nil {
		return err
	}
	options := pebble.NoSync
	if durable && !db.scratch {
		options = pebble.Sync
		// Pebble skips an empty batch, and with it the sync of earlier ones.
		if err := batch.LogData(nil, nil); err != nil {
			return err
		}
	}
	if err := batch.Commit(options); err != nil {
		return err
	}
	return db.disk.failure()
}
