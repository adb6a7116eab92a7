package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A folder of format 1 or 2 has one Pebble database, whose keys are those of a
// changelog after their task(4).
//
// The database is only read. It goes once the folder has been marked with the present
// format, so a crash before that leaves a folder that either version can open.
const (
	pebbleFolder = "pebble"
	taskBytes    = 4
)

func (db *DB) migrate() error {
	if db.readOnly {
		return db.migrateAside()
	}
	if err := db.fs.RemoveAll(db.tasksDir); err != nil {
		return err
	}
	if err := db.makeDir(db.tasksDir); err != nil {
		return err
	}
	return db.importPebble(db.path(pebbleFolder))
}

// migrateAside gives a reader a copy in the present format.
func (db *DB) migrateAside() error {
	dir, err := db.temporaryDir()
	if err != nil {
		return err
	}
	aside, err := Open(dir, Options{MemoryBytes: db.memoryBytes})
	if err != nil {
		return err
	}
	db.tasksDir = aside.tasksDir
	return errors.Join(aside.importPebble(db.path(pebbleFolder)), aside.Close())
}

func (db *DB) importPebble(dir string) error {
	if _, err := db.fs.Stat(dir); errors.Is(err, os.ErrNotExist) {
		return nil // its first run ended before it had made one
	}
	old, err := pebble.Open(dir, &pebble.Options{FS: unlocked{db.fs}, ReadOnly: true, Logger: silentLogger{}})
	if errors.Is(err, pebble.ErrDBDoesNotExist) {
		return nil // likewise
	}
	if err != nil {
		return err
	}
	it, err := old.NewIter(nil)
	if err == nil {
		for it.First(); it.Valid() && err == nil; {
			err = db.importTask(it)
		}
		err = errors.Join(err, it.Close())
	}
	return errors.Join(err, old.Close())
}

// importTask takes the iterator past the task that it is at.
func (db *DB) importTask(it *pebble.Iterator) error {
	if len(it.Key()) < taskBytes {
		return damagedKey(it.Key())
	}
	task := bytes.Clone(it.Key()[:taskBytes])
	s, err := db.Task(int(binary.BigEndian.Uint32(task)))
	if err != nil {
		return err
	}
	defer s.Close()
	for ; it.Valid() && bytes.HasPrefix(it.Key(), task) && s.err == nil; it.Next() {
		value, err := it.ValueAndErr()
		s.fail(err)
		if value == nil {
			value = []byte{}
		}
		s.Restore(it.Key()[taskBytes:], value)
		if s.Full() {
			s.fail(s.Commit(false))
		}
	}
	return s.Commit(true)
}

// unlocked lets Pebble take no lock, since the DB holds one on the whole folder.
type unlocked struct{ vfs.FS }

func (unlocked) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// silentLogger drops Pebble's log; what matters arrives as errors.
type silentLogger struct{}

func (silentLogger) Infof(string, ...any)  {}
func (silentLogger) Errorf(string, ...any) {}

// Fatalf must not return.
func (silentLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
