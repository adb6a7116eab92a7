// Package commitlog appends commits to a row of numbered files, and reads them back
// after a crash. A commit is there whole or not at all.
//
// No file is ever changed but at its end, and each run starts a new one. A file is
// synced before the next is made, so only the last can have a torn tail. The next
// then says where that tail begins.
package commitlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/state/durable"
)

const (
	extension = ".log"
	// minFileBytes is what a small file counts as, so that many of them make a long log.
	minFileBytes = 64 << 10
)

// A Log is for one goroutine at a time. After an error it may only be closed.
type Log struct {
	fs  vfs.FS
	dir string

	first   uint64  // the number of the oldest file
	lengths []int64 // of that and the later ones

	file      vfs.File // the last one, once this run has opened it
	appending bool     // the next commit goes into the last file
	synced    int64    // of the last file
}

func (l *Log) path(file uint64) string { return l.fs.PathJoin(l.dir, FileName(file)) }

// FileName returns the name of a log's file.
func FileName(file uint64) string { return fmt.Sprintf("%06d%s", file, extension) }

// FileNumber undoes FileName.
func FileNumber(name string) (file uint64, ok bool) {
	digits, found := strings.CutSuffix(name, extension)
	file, err := strconv.ParseUint(digits, 10, 64)
	return file, found && err == nil
}

// End returns the position after the last commit, or zero if there is no file.
func (l *Log) End() Position {
	last := len(l.lengths) - 1
	if last < 0 {
		return Position{}
	}
	return Position{File: l.first + uint64(last), Offset: l.lengths[last]}
}

// File returns the number of the file that the next commit goes into.
func (l *Log) File() uint64 {
	if l.appending {
		return l.End().File
	}
	return l.first + uint64(len(l.lengths))
}

// Bytes returns about the size of all files.
func (l *Log) Bytes() (total int64) {
	for _, length := range l.lengths {
		total += max(length, minFileBytes)
	}
	return total
}

// Rotate has the next commit start a file.
func (l *Log) Rotate() { l.appending = false }

// Append writes a commit, which may be empty. It outlasts the process, but needs a
// Sync to outlast the machine. The folder must exist.
func (l *Log) Append(b *Batch) error {
	if !l.appending {
		if err := l.startFile(); err != nil {
			return err
		}
	}
	b.roomFor(0)
	last := len(b.frames) - 1
	for _, frame := range b.frames[:last] {
		if err := l.write(frame, moreFrame); err != nil {
			return err
		}
	}
	return l.write(b.frames[last], lastFrame)
}

func (l *Log) write(frame []byte, kind frameKind) error {
	putHeader(frame, kind, l.End(), l.synced)
	l.lengths[len(l.lengths)-1] += int64(len(frame))
	_, err := l.file.Write(frame)
	return err
}

func (l *Log) startFile() error {
	if err := errors.Join(l.Sync(), l.Close()); err != nil {
		return err
	}
	start := append(make([]byte, headerBytes), formatVersion)
	start = binary.LittleEndian.AppendUint64(start, uint64(l.End().Offset))
	file, err := l.fs.Create(l.path(l.File()), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	l.file = file
	l.lengths = append(l.lengths, 0)
	l.appending = true
	l.synced = 0
	return l.write(start, startFrame)
}

// Sync makes every commit durable, also those of an earlier run.
func (l *Log) Sync() error {
	end := l.End()
	if l.synced == end.Offset {
		return nil
	}
	if l.file == nil {
		file, err := l.fs.OpenReadWrite(l.path(end.File), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		l.file = file
	}
	err := l.file.SyncData()
	if err == nil && l.synced == 0 { // the file's name may be new, and its folder's too
		err = errors.Join(durable.SyncFolder(l.fs, l.dir), durable.SyncFolder(l.fs, l.fs.PathDir(l.dir)))
	}
	l.synced = end.Offset
	return err
}

// Trim deletes the files before this one, but never the last.
func (l *Log) Trim(first uint64) error {
	for l.first < first && len(l.lengths) > 1 {
		if err := l.fs.Remove(l.path(l.first)); err != nil {
			return err
		}
		l.first++
		l.lengths = l.lengths[1:]
	}
	return nil
}

// Close does not sync.
func (l *Log) Close() error {
	file := l.file
	l.file = nil
	l.appending = false
	if file == nil {
		return nil
	}
	return file.Close()
}
