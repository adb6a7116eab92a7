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

// A folder of format 1 or 2 has one Pebble database. Its keys are those of a log, after
// their task(4), so each region is a stretch of it, and becomes one segment.
//
// The database is only read. It goes once the folder has been marked with the present
// format, so a crash before that leaves a folder that either version can open.
const (
	pebbleFolder = "pebble"
	taskBytes    = 4
)

func (db *DB) migrate() error {
	if db.readOnly {
		dir, err := db.temporaryDir()
		if err != nil {
			return err
		}
		db.tasksDir = db.fs.PathJoin(dir, tasksFolder)
	}
	if err := db.fs.RemoveAll(db.tasksDir); err != nil {
		return err
	}
	if _, err := db.fs.Stat(db.path(pebbleFolder)); errors.Is(err, os.ErrNotExist) {
		return nil // its first run ended before it had made one
	}
	old, err := pebble.Open(db.path(pebbleFolder), &pebble.Options{FS: unlocked{db.fs}, ReadOnly: true, Logger: silentLogger{}})
	if errors.Is(err, pebble.ErrDBDoesNotExist) {
		return nil // likewise
	}
	if err != nil {
		return err
	}
	it, err := old.NewIter(nil)
	if err == nil {
		for it.First(); it.Valid() && err == nil; {
			err = db.migrateTask(it)
		}
		err = errors.Join(err, it.Close())
	}
	return errors.Join(err, old.Close())
}

// migrateTask takes the iterator past the task that it is at.
func (db *DB) migrateTask(it *pebble.Iterator) error {
	if len(it.Key()) < taskBytes {
		return damagedKey(it.Key())
	}
	task := bytes.Clone(it.Key()[:taskBytes])
	dir := db.taskDir(int(binary.BigEndian.Uint32(task)))
	if err := db.makeDir(dir); err != nil {
		return err
	}
	m := newManifest(1)
	for number := uint64(1); it.Valid() && bytes.HasPrefix(it.Key(), task); number++ {
		a, ok := cutAddress(it.Key()[taskBytes:])
		if !ok {
			return damagedKey(it.Key())
		}
		seg, err := db.writeSegment(db.fs.PathJoin(dir, segmentName(number)), a.regionID, stretch(it, a.appendTo(bytes.Clone(task))))
		if err != nil {
			return err
		}
		if err := seg.Close(); err != nil {
			return err
		}
		saved := a.saved(1)
		saved.Segments = []savedLayer{{Number: number}}
		m.Regions = append(m.Regions, saved)
	}
	return m.write(db.fs, dir)
}

// stretch gives the records from the iterator on that start with a prefix, less that.
func stretch(it *pebble.Iterator, prefix []byte) source {
	return func(add func(key, value []byte) error) error {
		for ; it.Valid() && bytes.HasPrefix(it.Key(), prefix); it.Next() {
			value, err := it.ValueAndErr()
			if err != nil {
				return err
			}
			if value == nil {
				value = []byte{}
			}
			if err := add(it.Key()[len(prefix):], value); err != nil {
				return err
			}
		}
		return it.Error()
	}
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
