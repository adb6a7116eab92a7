package state

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"example.com/garnish/internal/state/commitlog"
	"example.com/garnish/internal/state/segment"
)

const segmentExtension = ".seg"

// files is a store's side of its folder.
type files struct {
	dir string
	// makeDir comes before the first file, on any goroutine. Most tasks of a scratch DB need none.
	makeDir func() error

	log     *commitlog.Log // nil in a scratch DB
	saved   *manifest      // the one on disk, or what its absence stands for
	writing *Commit        // has those two until it is done

	lastSegment uint64
	obsolete    []*segment.Segment // go once a manifest no longer names them
	manifestDue bool
	rotateDue   bool
}

func (db *DB) filesOf(task int) files {
	dir := db.taskDir(task)
	return files{dir: dir, makeDir: sync.OnceValue(func() error { return db.fs.MkdirAll(dir, privateFolder) })}
}

func segmentName(number uint64) string { return fmt.Sprintf("%06d%s", number, segmentExtension) }

func segmentNumber(name string) (number uint64, ok bool) {
	digits, found := strings.CutSuffix(name, segmentExtension)
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, found && err == nil
}

func (s *Store) newSegmentPath(number uint64) (string, error) {
	if !s.db.readOnly {
		return s.db.fs.PathJoin(s.dir, segmentName(number)), s.makeDir()
	}
	dir, err := s.db.temporaryDir()
	return s.db.fs.PathJoin(dir, fmt.Sprint(s.task, "-", segmentName(number))), err
}

// closeFiles follows empty. What has been committed is on its way to the disk whatever fails here.
func (s *Store) closeFiles() {
	for _, seg := range s.obsolete {
		_ = seg.Close()
	}
	s.obsolete = nil
	if s.log != nil {
		_ = s.log.Close()
	}
	if s.db.scratch {
		_ = s.db.fs.RemoveAll(s.dir)
	}
}
